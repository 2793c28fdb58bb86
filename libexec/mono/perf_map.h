/* /tmp/perf-PID.map, where tracers and profilers look for the names of generated code. */
#pragma once

#include <stddef.h>

/*
 * The first line of a map that is made for the dtracy whose pid is in DTRACY_PID. That one removes
 * the map when it ends, since it needs the names after the process has ended.
 */
#define PERF_MAP_MARK "0 0 for dtracy "

/* Always a new file, and never through a link. Gives its descriptor, or -1 if there is to be none.
 */
int perf_map_create(void);
/* The name is `owner:name`, or without an owner just `name`. Threads may call it at once. */
void perf_map_add(int map, const void *code, size_t size, const char *owner, const char *name);
