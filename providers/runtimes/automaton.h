/* Turns a regular expression into a table for the routine `recognize` (see lang/routines.h). */
#pragma once

#include "lang/support/arena.h"
#include "lang/support/error.h"

/* The table finds the pattern anywhere in a text. A failure says why there is none. */
const char *automaton_for(const char *pattern, struct arena *arena, struct error *error);
