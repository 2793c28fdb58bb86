/* Like workload.c. A step is a run-time probe that nobody traces; each burst fires one that is. */
#include "libexec/probes/probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void)
{
    const struct dtracy_argument arguments[] = {{"item", DTRACY_STRING}, {"n", DTRACY_INT64}};
    struct dtracy_provider *provider = dtracy_provider_new("bench", NULL);
    struct dtracy_probe *step = dtracy_provider_add(provider, NULL, "step", arguments, 2);
    struct dtracy_probe *burst = dtracy_provider_add(provider, NULL, "burst", &arguments[1], 1);
    dtracy_provider_load(provider);
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        int64_t steps = strtol(line, NULL, 10);
        DTRACY_FIRE(burst, steps);
        long start = now();
        for (int64_t n = 0; n < steps; n++)
            DTRACY_FIRE(step, "tea", n);
        printf("%ld\n", now() - start);
    }
    dtracy_provider_free(provider);
    return 0;
}
