/* The thread that feeds the consumer: records in their order, and tallies and drops as they come.
 */
#pragma once

#include "runtime/bpf/maps.h"
#include "runtime/output/consumer.h"
#include "runtime/output/outputs.h"

struct pump_request {
    const struct program *program;
    struct maps *maps;
    int output_fd;
    int on_end; /* an eventfd, signalled when the script or its output wants tracing to stop */
    struct symbols *symbols;
    const struct outputs *outputs;
};

struct pump *pump_new(const struct pump_request *request, struct error *error);
void pump_free(struct pump *pump);

/* Nothing is written before this. It waits a moment for what has been recorded so far. */
void pump_start(struct pump *pump);
/* Empties the kernel's buffers, without waiting for the output. */
void pump_collect(struct pump *pump);

/* Has the rest written, and then the aggregations. pump_wait() says whether that is done. */
void pump_finish(struct pump *pump);
bool pump_wait(struct pump *pump, int timeout_ms);
/* Once it is done: fails if output was lost. */
bool pump_result(const struct pump *pump, struct error *error);
