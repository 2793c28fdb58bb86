/*
 * A process that outlives dtracy, to continue the processes that the script has stopped. There is
 * one only if the script can send signals.
 */
#pragma once

#include "runtime/bpf/maps.h"

#include <sys/types.h>

/* It starts as {0}. */
struct guardian {
    pid_t pid;
    int lifeline;
};

bool guardian_start(struct guardian *guardian, struct maps *maps, struct error *error);
/* Leaves stopped processes as they are. */
void guardian_dismiss(struct guardian *guardian);
/* Unless it was dismissed, has it continue them now. */
void guardian_end(struct guardian *guardian);
