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
