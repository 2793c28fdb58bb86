/*
 * Remembers a record for each of Mono's methods or classes. A look-up takes no lock, and no lock is
 * held while Mono is called, since Mono may stop a thread there for a collection.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

/* It starts as {.lock = PTHREAD_MUTEX_INITIALIZER}, and lasts as long as the process. */
struct cache {
    struct cache_table *_Atomic table;
    atomic_uint era;
    pthread_mutex_t lock;
};

/* NULL if the key is new, or has not been put since cache_doubt(). */
const void *cache_get(const struct cache *cache, const void *key);
/* Takes a record from malloc, and gives the one to use; NULL when out of memory. */
const void *cache_put(struct cache *cache, const void *key, void *record, size_t size);
/* Call it when keys are about to be freed, so that their addresses may come to mean other things.
 */
void cache_doubt(struct cache *cache);
