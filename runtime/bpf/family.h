/* --follow: keeps the kernel's list of a process and all its descendants, present and future. */
#pragma once

#include "runtime/bpf/engine.h"
#include "runtime/target/process.h"

/* Gives the present members too. */
bool family_follow(struct engine *engine, pid_t founder, pid_list *members, struct error *error);
bool family_has(const struct maps *maps, pid_t pid);

/* A pidfd, for the caller to close, of any member that still runs; -1 when none is left. */
int family_open_survivor(struct maps *maps);
