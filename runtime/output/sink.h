/* A way to show what was traced. A sink sees decoded values and sorted rows, never the wire. */
#pragma once

#include "providers/probe.h"
#include "runtime/output/rows.h"

/* One clause's record. */
struct event {
    const struct probe *probe;
    unsigned cpu;
    const struct record_origin *origin; /* or NULL */
    const struct action *first_action;  /* tells clauses apart; NULL if it has none */
};

/* A sink's own state follows this in a larger struct. */
struct sink {
    void (*begin_event)(struct sink *sink, const struct event *event);
    /* For trace(), tracemem(), print() and printf(), with a value for each field. */
    void (*show_values)(struct sink *sink, const struct action *action, const struct value *values);
    /* For printa(), or with a NULL action for an aggregation that is left at the end. */
    void (*show_rows)(struct sink *sink, const struct action *action, const struct rows *rows);
    void (*end_event)(struct sink *sink);
    /* No event follows, only the aggregations that are left. */
    void (*end_tracing)(struct sink *sink);
    void (*destroy)(struct sink *sink);
};

/* DTrace's own formats. The options may change between calls. */
struct sink *text_sink_new(struct writer *out, const struct options *options);
