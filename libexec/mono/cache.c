#include "libexec/mono/cache.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 1024,
};

/* A writer sets the record, then the era, then the key; a reader goes the other way. */
struct slot {
    const void *_Atomic key;
    void *_Atomic record;
    atomic_uint era;
    unsigned size;
};

struct cache_table {
    struct cache_table *outgrown; /* kept, since a reader may still be in it */
    size_t count, capacity;
    struct slot slots[];
};

/* The key's slot, or the free one where it would go. */
static struct slot *find_slot(struct cache_table *table, const void *key)
{
    for (size_t at = (uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15 >> 32;; at++) {
        struct slot *slot = &table->slots[at & (table->capacity - 1)];
        const void *found = slot->key;
        if (found == key || !found)
            return slot;
    }
}

const void *cache_get(const struct cache *cache, const void *key)
{
    struct cache_table *table = cache->table;
    const struct slot *slot = table ? find_slot(table, key) : NULL;
    return slot && slot->key == key && slot->era == cache->era ? slot->record : NULL;
}

static struct cache_table *table_with_room(struct cache *cache)
{
    struct cache_table *old = cache->table;
    if (old && old->count < old->capacity / 2)
        return old;
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    struct cache_table *table = calloc(1, sizeof *table + capacity * sizeof(struct slot));
    if (!table)
        return NULL;
    *table = (struct cache_table){old, old ? old->count : 0, capacity};
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i].key)
            *find_slot(table, old->slots[i].key) = old->slots[i];
    cache->table = table;
    return table;
}

const void *cache_put(struct cache *cache, const void *key, void *record, size_t size)
{
    void *unused = record, *kept = NULL;
    pthread_mutex_lock(&cache->lock);
    struct cache_table *table = table_with_room(cache);
    if (table) {
        struct slot *slot = find_slot(table, key);
        table->count += !slot->key;
        /* Within an era, a record may be in use. Across eras, one that differs is a dead key's. */
        if (!slot->key || (slot->era != cache->era &&
                           (slot->size != size || memcmp(slot->record, record, size) != 0))) {
            unused = slot->record;
            slot->record = record;
            slot->size = (unsigned)size;
        }
        kept = slot->record;
        slot->era = cache->era;
        slot->key = key;
    }
    pthread_mutex_unlock(&cache->lock);
    free(unused);
    return kept;
}

void cache_doubt(struct cache *cache)
{
    cache->era++;
}
