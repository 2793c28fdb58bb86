/*
 * The selected calls that the current thread is in. Mono also reports the unwinding of a frame that
 * it has not yet reported entering, as when a thread is aborted there; this tells them apart.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before the others. */
bool calls_init(void);

/* Both give whether to fire the probe. A method is known by a hash of its name. */
bool calls_enter(uint32_t method);
bool calls_leave(uint32_t method, bool is_unwinding);
