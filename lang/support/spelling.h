/* For suggesting the name that was meant. */
#pragma once

#include <stddef.h>

/* The number of characters to add, drop or change. Only the start of a very long name counts. */
size_t distance_between(const char *a, const char *b);
