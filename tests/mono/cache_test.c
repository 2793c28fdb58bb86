/* Threads fill one cache while it grows and its eras change. */
#include "libexec/mono/cache.c" // NOLINT(bugprone-suspicious-include): the tracer does not link it
#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    KEY_COUNT = 20000,
};

static struct cache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};
static long keys[KEY_COUNT];

static long look_up(size_t index)
{
    const long *found = cache_get(&cache, &keys[index]);
    if (found)
        return *found;
    long *record = malloc(sizeof *record);
    CHECK(record);
    *record = keys[index];
    return *(const long *)cache_put(&cache, &keys[index], record, sizeof *record);
}

static void *look_up_many(void *context)
{
    struct random *random = context;
    for (int i = 0; i < 5 * KEY_COUNT; i++) {
        size_t index = random_below(random, KEY_COUNT);
        CHECK_INT(look_up(index), keys[index]);
        if (random_below(random, KEY_COUNT) == 0)
            cache_doubt(&cache);
    }
    return NULL;
}

int main(void)
{
    struct random random = random_seeded(), seeds[4];
    pthread_t threads[COUNT_OF(seeds)];
    for (int round = 0; round < 4; round++) {
        /* Some addresses come to mean other things. */
        cache_doubt(&cache);
        for (size_t i = 0; i < KEY_COUNT; i++)
            keys[i] += (long)random_below(&random, 2);
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            seeds[i].state = random_next(&random);
            CHECK_INT(pthread_create(&threads[i], NULL, look_up_many, &seeds[i]), 0);
        }
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            pthread_join(threads[i], NULL);
    }
    look_up(0);
    CHECK(cache_get(&cache, &keys[0]));
}
