/* Repeatable random numbers for property tests. The variable SEED picks another sequence. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

struct random {
    uint64_t state;
};

static inline struct random random_seeded(void)
{
    const char *seed = getenv("SEED");

    return (struct random){seed ? strtoull(seed, NULL, 0) : 1};
}

/* SplitMix64. */
static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
    return random_next(random) % limit;
}
