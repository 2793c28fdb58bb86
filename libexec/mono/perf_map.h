/* /tmp/perf-PID.map, where tracers and profilers look for the names of generated code. */
#pragma once

#include <stddef.h>

/* Always a new file, and never through a link. Gives its descriptor, or -1 after saying why not. */
int perf_map_create(void);
/* The name is `owner:name`, or without an owner just `name`. Threads may call it at once. */
void perf_map_add(int map, const void *code, size_t size, const char *owner, const char *name);
