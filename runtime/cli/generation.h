/* -h and -G. They need no privilege, and touch the output only once the input is known to be good.
 */
#pragma once

#include "runtime/cli/arguments.h"

bool generation_run(const struct arguments *arguments, struct error *error);
