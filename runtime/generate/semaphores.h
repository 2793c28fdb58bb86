/*
 * What -G writes: an object file that defines the probes' semaphores. Sites need no rewriting, so
 * the program's own objects are left alone. The symbols are weak, like those of our header; code
 * that was compiled with SystemTap's header needs them.
 */
#pragma once

#include "runtime/generate/interface.h"

/* The descriptor is of an empty file. `bits` is 32 or 64. */
bool semaphores_write(const c_probe_list *probes, int bits, int fd, struct error *error);

/* Sets `bits` if the file is ELF. Builds also pass archives, libtool's files and bitcode. */
bool semaphores_read_bits(const char *path, int *bits, struct error *error);
