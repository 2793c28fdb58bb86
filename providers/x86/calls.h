/* Finds the places where a process loads code. */
#pragma once

#include "providers/object.h"

/* The addresses of the direct calls to `target` in the object's .text. The caller frees them. */
address_list direct_calls_to(const struct object *object, uint64_t target);

/* Likewise for the execve system calls of a C library that is linked in, as far as that is quick.
 */
address_list execve_calls(const struct object *object);

#define USUAL_LOADERS "/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"
