/* Other spellings of a name, and how near two names are. */
#pragma once

#include "lang/support/arena.h"

#include <stddef.h>

/* A copy in which each __ is a dash. */
char *with_dashes(struct arena *arena, const char *name);

/* The number of characters to add, drop or change. Only the start of a very long name counts. */
size_t distance_between(const char *a, const char *b);
