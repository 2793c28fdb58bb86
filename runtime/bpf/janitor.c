#include "runtime/bpf/janitor.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>

enum {
    BATCH_BYTES = 1 << 20,
    FEWEST_IN_BATCH = 64,
    /* It works for at most one part in this many of the time. */
    DUTY_SHARE = 20,
};

bool janitor_is_needed(const struct layout *layout, const struct program *program)
{
    VECTOR_EACH (variable, &program->variables)
        if ((*variable)->scope == SCOPE_THREAD &&
            !(layout->placements[(*variable)->index].place & PLACE_IN_THREAD_STORAGE))
            return true;
    return false;
}

static void forget_if_ended(const struct janitor *janitor, struct element_key key)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &key, .ctx_size_in = sizeof key);
    if (key.tid && kill((pid_t)key.tid, 0) && errno == ESRCH)
        bpf_prog_test_run_opts(janitor->forget, &run);
}

static void sweep_map(const struct janitor *janitor, enum map map, size_t value_size)
{
    uint32_t capacity =
        (uint32_t)GREATER(BATCH_BYTES / (sizeof(struct element_key) + value_size), FEWEST_IN_BATCH);
    struct element_key *keys = allocated(calloc(capacity, sizeof *keys));
    void *values = allocated(calloc(capacity, value_size));
    int fd = __atomic_load_n(&janitor->maps->fds[map], __ATOMIC_ACQUIRE);
    uint32_t position = 0;
    for (int result = 0; fd && !result;) {
        uint32_t count = capacity;
        result = bpf_map_lookup_batch(fd, &position, &position, keys, values, &count, NULL);
        for (uint32_t i = 0; (!result || result == -ENOENT) && i < count; i++)
            forget_if_ended(janitor, keys[i]);
    }
    free(keys);
    free(values);
}

static void sweep(const struct janitor *janitor)
{
    const struct maps *maps = janitor->maps;
    const struct settings *settings = &maps->layout.settings;
    const struct element_slot *slots =
        (const struct element_slot *)(maps->memory + settings->slots);
    for (size_t i = 0; i < settings->slot_count; i++)
        if (__atomic_load_n(&slots[i].state, __ATOMIC_ACQUIRE) & SLOT_FULL)
            forget_if_ended(janitor, slots[i].key);
    if (!__atomic_load_n(&maps->control->element_count, __ATOMIC_RELAXED))
        return;
    sweep_map(janitor, MAP_word_elements, 8);
    if (settings->blob_size)
        sweep_map(janitor, MAP_blob_elements, settings->blob_size);
    if (settings->blob_size && settings->spare_blob_count)
        sweep_map(janitor, MAP_spare_blobs, settings->blob_size);
}

static void *run(void *context)
{
    struct janitor *janitor = context;
    for (int64_t rest = SECOND; worker_sleep(&janitor->worker, -1, rest);) {
        int64_t start = monotonic_ns();
        sweep(janitor);
        rest = LESSER(GREATER(SECOND, DUTY_SHARE * (monotonic_ns() - start)), 10 * SECOND);
    }
    return NULL;
}

bool janitor_start(struct janitor *janitor, struct error *error)
{
    return worker_start(&janitor->worker, run, janitor, error);
}
