#include "lang/support/table.h"

#include "lang/support/arena.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint32_t hash_of(const void *key, size_t key_size)
{
    return (uint32_t)XXH3_64bits(key, key_size);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct table_slot *find(const struct table *table, const void *key, size_t key_size,
                               uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct table_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key_size == key_size &&
                           memcmp(slot->key, key, key_size) == 0))
            return slot;
    }
}

static void place(struct table *table, struct table_slot slot)
{
    *find(table, slot.key, slot.key_size, slot.hash) = slot;
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = GREATER(2 * old.capacity, 16);
    table->slots = allocated(calloc(table->capacity, sizeof *table->slots));
    TABLE_EACH (slot, &old)
        place(table, *slot);
    free(old.slots);
}

void *table_get(const struct table *table, const void *key, size_t key_size)
{
    return table->count ? find(table, key, key_size, hash_of(key, key_size))->value : NULL;
}

void table_put(struct table *table, const void *key, size_t key_size, void *value)
{
    if (4 * table->count >= 3 * table->capacity)
        grow(table);
    uint32_t hash = hash_of(key, key_size);
    struct table_slot *slot = find(table, key, key_size, hash);
    table->count += !slot->key;
    *slot = (struct table_slot){key, value, (uint32_t)key_size, hash};
}

void table_remove(struct table *table, const void *key, size_t key_size)
{
    struct table_slot *slot = table->count ? find(table, key, key_size, hash_of(key, key_size)) : 0;
    if (!slot || !slot->key)
        return;
    *slot = (struct table_slot){0};
    table->count--;
    /* The hole would hide the rest of the run from a search. */
    for (size_t at = (size_t)(slot - table->slots) + 1;; at++) {
        slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->key)
            return;
        struct table_slot moved = *slot;
        *slot = (struct table_slot){0};
        place(table, moved);
    }
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

void *table_get_name(const struct table *table, const char *name)
{
    return table_get(table, name, strlen(name));
}

void table_put_name(struct table *table, const char *name, void *value)
{
    table_put(table, name, strlen(name), value);
}

struct table_slot *table_next(const struct table *table, struct table_slot *slot)
{
    for (size_t at = slot ? (size_t)(slot - table->slots) + 1 : 0; at < table->capacity; at++)
        if (table->slots[at].key)
            return &table->slots[at];
    return NULL;
}
