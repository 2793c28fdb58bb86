/* What passes between dtracy and a stand-in; see runtime/session/standins.h. */
#pragma once

#include <stdint.h>

#define STANDIN_VARIABLE "LD_PRELOAD"

/* dtracy holds a thread that calls this, and knows it from the loader's holds by the argument. */
#define STEP_DOWN_SYMBOL "dtracy_step_down"
#define STEP_DOWN_TOKEN UINT64_C(0x6e776f6470657473)
void dtracy_step_down(uint64_t token);
