/*
 * Many uprobes behind one perf event, for kernels that have no link for many.
 *
 * Closing a perf event takes a tenth of a second, under a global lock, but an event that is defined
 * in tracefs can have any number of probes. They share one cookie. So a *bundle* holds only probes
 * whose offsets in their pages differ, and a table in the `bundles` map gives each its own cookie.
 *
 * Definitions do nothing once their events are closed. A tracer that is killed leaves its own
 * behind, and the next one that uses bundles removes them.
 */
#pragma once

#include "runtime/bpf/kernel.h"

#include <stdbool.h>

/* Gives NULL where tracefs is not to be had. */
struct bundles *bundles_new(void);
/* After the events are closed. */
void bundles_free(struct bundles *bundles);

/* Opens the tracepoint event with this id. Like the function below, it fails with errno set. */
typedef bool bundle_opener(void *context, uint64_t event_id, uint64_t cookie);

/* Defines bundles for the batch, enters them in the map, and has each opened. */
bool bundles_add(struct bundles *bundles, int map, const struct uprobe_batch *batch,
                 bundle_opener *open_bundle, void *context);
