#include "runtime/session/pump.h"

#include "runtime/bpf/collector.h"
#include "runtime/session/sequencer.h"
#include "runtime/symbols/symbols.h"
#include "runtime/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define USUAL_PERIOD (25 * MILLISECOND)
#define DROP_REPORT_PERIOD SECOND

enum {
    CATCH_UP_MS = 500,
    /* Enough to outweigh dozens of busy threads on its CPU, and just below the thread of holds. */
    PRIORITY = -19,
};

enum wish {
    WISH_NONE,
    WISH_CATCH_UP,
    WISH_FINISH,
};

struct pump {
    struct control *control;
    struct collector *collector;
    struct consumer *consumer;
    struct symbols *symbols;
    struct sequencer sequencer;
    struct worker worker;
    int on_end;
    int on_done;
    int outputs_fd;
    enum wish wish, granted;

    /* Once the records before this sequence are done, so are the actions before this epoch. */
    uint64_t safe_sequence;
    uint32_t safe_epoch;
    uint64_t drops_reported[DROP_KIND_COUNT];
    int64_t drop_report_due;

    bool has_failed;
    struct error error;
};

static void take_chunks(struct pump *pump)
{
    for (struct chunk *chunk = collector_take(pump->collector), *next; chunk; chunk = next) {
        next = chunk->next;
        const char *end = (const char *)chunk->words + chunk->size;
        for (const char *item = (const char *)chunk->words; item < end;) {
            const struct tally *tally = (const struct tally *)item;
            if (tally->kind == ITEM_TALLY)
                consumer_add_tally(pump->consumer, tally);
            item += tally->size;
        }
        sequencer_add(&pump->sequencer, chunk);
    }
}

static void collect_tallies(void *context)
{
    struct pump *pump = context;
    collector_sweep(pump->collector);
    take_chunks(pump);
}

static void stop_tracing(void *context)
{
    struct pump *pump = context;
    eventfd_write(pump->on_end, 1);
}

static void name_frame(void *context, const struct stack *stack, size_t index,
                       struct frame_name *name)
{
    struct pump *pump = context;
    symbols_name_frame(pump->symbols, stack, index, name);
}

static void advance_epoch(struct pump *pump)
{
    if (pump->sequencer.next_sequence < pump->safe_sequence)
        return;
    consumer_advance_epoch(pump->consumer, pump->safe_epoch);
    /* In this order: a firing counts itself as open before it starts an epoch. */
    uint32_t epoch = __atomic_load_n(&pump->control->epoch, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&pump->control->open_epochs, __ATOMIC_SEQ_CST))
        return;
    pump->safe_epoch = epoch;
    pump->safe_sequence = __atomic_load_n(&pump->control->sequence, __ATOMIC_SEQ_CST);
}

static void report_drops(struct pump *pump)
{
    for (int kind = 0; kind < DROP_KIND_COUNT; kind++) {
        uint64_t drops = __atomic_load_n(&pump->control->drops[kind], __ATOMIC_RELAXED);
        if (drops != pump->drops_reported[kind])
            consumer_add_drops(pump->consumer, (enum drop_kind)kind,
                               drops - pump->drops_reported[kind]);
        pump->drops_reported[kind] = drops;
    }
    pump->drop_report_due = monotonic_ns() + DROP_REPORT_PERIOD;
}

static void *run(void *context)
{
    struct pump *pump = context;
    int fd = collector_fd(pump->collector);
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIORITY);
    int64_t patience = 0;
    while (pump->granted != WISH_FINISH && worker_watch(&pump->worker, fd, pump->outputs_fd,
                                                        LESSER(patience, DROP_REPORT_PERIOD))) {
        eventfd_read(fd, &(eventfd_t){0});
        enum wish wish = __atomic_exchange_n(&pump->wish, WISH_NONE, __ATOMIC_ACQ_REL);
        if (wish == WISH_NONE && pump->granted == WISH_NONE)
            continue;
        if (wish != WISH_NONE)
            collector_sweep(pump->collector);
        take_chunks(pump);
        for (const struct record *record; (record = sequencer_next(&pump->sequencer));)
            consumer_add_record(pump->consumer, record);
        advance_epoch(pump);
        if (wish == WISH_FINISH || monotonic_ns() >= pump->drop_report_due)
            report_drops(pump);
        if (wish == WISH_FINISH)
            pump->has_failed = !consumer_finish(pump->consumer, &pump->error);
        else
            patience = consumer_flush(pump->consumer);
        if (wish != WISH_NONE) {
            __atomic_store_n(&pump->granted, wish, __ATOMIC_RELEASE);
            eventfd_write(pump->on_done, 1);
        }
    }
    return NULL;
}

struct pump *pump_new(const struct pump_request *request, struct error *error)
{
    struct pump *pump = allocated(calloc(1, sizeof *pump));
    struct consumer_host host = {.context = pump,
                                 .collect_tallies = collect_tallies,
                                 .stop = stop_tracing,
                                 .name_frame = name_frame};
    /* A slower switchrate would only delay the output: full buffers do not wait for it. */
    int64_t asked = request->program->options.switchrate;
    int64_t period = asked ? GREATER(LESSER(asked, USUAL_PERIOD), MILLISECOND) : USUAL_PERIOD;
    pump->control = request->maps->control;
    pump->on_end = request->on_end;
    pump->symbols = request->symbols;
    pump->on_done = eventfd(0, EFD_CLOEXEC);
    pump->consumer = consumer_new(request->program, &host, request->output_fd, request->outputs);
    pump->outputs_fd = outputs_fd(request->outputs);
    pump->collector = collector_new(request->maps, period, request->on_end, error);
    if (pump->collector && worker_start(&pump->worker, run, pump, error))
        return pump;
    pump_free(pump);
    return NULL;
}

void pump_free(struct pump *pump)
{
    if (!pump)
        return;
    worker_stop(&pump->worker);
    collector_free(pump->collector);
    sequencer_free(&pump->sequencer);
    consumer_free(pump->consumer);
    close(pump->on_done);
    free(pump);
}

static void make_wish(struct pump *pump, enum wish wish)
{
    __atomic_store_n(&pump->wish, wish, __ATOMIC_RELEASE);
    eventfd_write(collector_fd(pump->collector), 1);
}

static bool wait_for(struct pump *pump, enum wish wish, int timeout_ms)
{
    while (__atomic_load_n(&pump->granted, __ATOMIC_ACQUIRE) != wish) {
        int ready = poll(&(struct pollfd){pump->on_done, POLLIN, 0}, 1, timeout_ms);
        if (ready == 0)
            return false;
        if (ready > 0)
            eventfd_read(pump->on_done, &(eventfd_t){0});
    }
    return true;
}

void pump_start(struct pump *pump)
{
    make_wish(pump, WISH_CATCH_UP);
    wait_for(pump, WISH_CATCH_UP, CATCH_UP_MS);
}

void pump_collect(struct pump *pump)
{
    collector_sweep(pump->collector);
}

void pump_finish(struct pump *pump)
{
    make_wish(pump, WISH_FINISH);
}

bool pump_wait(struct pump *pump, int timeout_ms)
{
    return wait_for(pump, WISH_FINISH, timeout_ms);
}

bool pump_result(const struct pump *pump, struct error *error)
{
    return !pump->has_failed || fail(error, "%s", pump->error.message);
}
