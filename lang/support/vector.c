#include "lang/support/vector.h"

#include <string.h>

void *vector_grow(struct arena *arena, void *items, size_t *capacity, size_t wanted,
                  size_t item_size)
{
    size_t old_capacity = *capacity;
    if (items && wanted <= old_capacity)
        return items;
    *capacity = GREATER(wanted, GREATER(2 * old_capacity, 4));
    if (!arena)
        return allocated(reallocarray(items, *capacity, item_size));
    void *grown = arena_alloc(arena, *capacity * item_size);
    return items ? memcpy(grown, items, old_capacity * item_size) : grown;
}
