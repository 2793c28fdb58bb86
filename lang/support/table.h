/* A hash table from bytes to pointers. It starts as {0}, and keeps no copy of a key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_slot {
    const void *key; /* NULL in a free slot */
    void *value;
    uint32_t key_size;
    uint32_t hash;
};

struct table {
    struct table_slot *slots;
    size_t count;
    size_t capacity;
};

/* NULL when the key is absent. */
void *table_get(const struct table *table, const void *key, size_t key_size);
/* Adds or replaces. The key must last as long as its entry. */
void table_put(struct table *table, const void *key, size_t key_size, void *value);
void table_remove(struct table *table, const void *key, size_t key_size);
void table_free(struct table *table);

void *table_get_name(const struct table *table, const char *name);
void table_put_name(struct table *table, const char *name, void *value);

/* The first used slot after `slot`, or from the start when that is NULL. */
struct table_slot *table_next(const struct table *table, struct table_slot *slot);

#define TABLE_EACH(slot, table) \
    for (struct table_slot * (slot) = NULL; ((slot) = table_next(table, slot));)
