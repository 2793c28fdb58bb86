/*
 * The kernel single-steps most probed instructions, `ret` among them, at many times the cost of the
 * probe. Since Linux 6.18 it does not if a program has moved the instruction pointer. So one small
 * program, which runs after all the others, does what a site's struct shortcut says.
 */
#pragma once

#include "runtime/bpf/links.h"
#include "runtime/bpf/unit.h"

/* The name of that program among the routines. */
const char *shortcuts_routine(void);
/* Call it before attaching the bindings' own programs: the last attached runs first. */
bool shortcuts_attach(struct links *links, int program, const binding_list *bindings,
                      struct error *error);
