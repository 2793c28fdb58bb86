/* Brings each tally to its aggregation's store once its epoch has come (see struct tally). */
#pragma once

#include "runtime/output/store.h"

struct ledger *ledger_new(const struct program *program, const struct consumer_host *host);
void ledger_free(struct ledger *ledger);

void ledger_add(struct ledger *ledger, const struct tally *tally);
void ledger_advance(struct ledger *ledger, uint32_t epoch);
/* Takes in every tally, whatever its epoch, now and from now on. */
void ledger_close(struct ledger *ledger);

/* The action's aggregations as they stood at its epoch. The list lasts until the next call. */
struct store *const *ledger_open(struct ledger *ledger, const struct action *action,
                                 uint32_t epoch);
struct store *ledger_store(struct ledger *ledger, const struct aggregation *aggregation);

enum totals {
    TOTALS_NONE,
    TOTALS_BOUNDED, /* where the script uses trunc(), a huge store loses its least keys */
    TOTALS_WHOLE,
};

/* Before the first tally: also keeps each aggregation as it would be if no action touched it. */
void ledger_keep_totals(struct ledger *ledger, enum totals totals);
struct store *ledger_totals(struct ledger *ledger, const struct aggregation *aggregation);
/* Brings the totals up to date. */
void ledger_collect(struct ledger *ledger);
