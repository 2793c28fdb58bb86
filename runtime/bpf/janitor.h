/*
 * Frees the elements of ended threads' self-> arrays. The kernel frees a thread's own storage, but
 * nothing can list its elements at the moment that it ends.
 */
#pragma once

#include "runtime/bpf/maps.h"
#include "runtime/thread.h"

struct janitor {
    struct maps *maps;
    int forget; /* the program forget_element, which belongs to the caller */
    struct worker worker;
};

/* Whether the script has elements that belong to threads. */
bool janitor_is_needed(const struct layout *layout, const struct program *program);
/* worker_stop() stops it. */
bool janitor_start(struct janitor *janitor, struct error *error);
