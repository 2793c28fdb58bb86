/*
 * What -h writes: a header for C and C++ that needs no other, with two macros for each probe.
 * It defines the semaphores too, weakly, so a build need not run -G.
 */
#pragma once

#include "runtime/generate/interface.h"

void header_write(const c_probe_list *probes, FILE *out);
