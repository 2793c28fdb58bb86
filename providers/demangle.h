/* The names of C++ and Rust functions, as people write them. */
#pragma once

#include "lang/support/arena.h"

#include <stdbool.h>

bool is_mangled(const char *name);
/*
 * Without parameters, ABI tags or Rust's hash, but with a clone's suffix, as a name in C has. Any
 * other name is given back as it is, as is one that would grow out of all proportion.
 */
const char *demangle(struct arena *arena, const char *name);
