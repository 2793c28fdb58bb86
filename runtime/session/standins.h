/*
 * A stand-in is a library of ours that does the work of a switch's semaphore at less cost. It is
 * loaded into a command, whose semaphore is then withheld. The semaphore is raised after all, while
 * the process is held, as soon as the library is found missing or says that it cannot go on.
 */
#pragma once

#include "runtime/bpf/hold.h"
#include "runtime/bpf/unit.h"
#include "runtime/session/script.h"

/* For a waiting target. Does nothing if the library was not built, or cannot be loaded there. */
void standins_add(struct script *script, struct target *target, const char *path);

/* Takes the sites that raise those semaphores out of the list. */
void standins_withhold(struct script *script, binding_list *bindings);
bool standins_watch(struct script *script, struct hold *hold, struct error *error);
bool standins_serve(struct script *script, struct links *links, const struct hold_request *request,
                    struct error *error);
