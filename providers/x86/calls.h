/* Finds the callers of a function. */
#pragma once

#include "providers/object.h"

/* The addresses of the direct calls to `target` in the object's .text. The caller frees them. */
address_list direct_calls_to(const struct object *object, uint64_t target);
