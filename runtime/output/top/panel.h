/* One aggregation's part of the --top view. */
#pragma once

#include "runtime/output/rows.h"
#include "runtime/output/top/screen.h"

struct panel {
    struct store *totals;
    struct store earlier; /* each key's amount in the view before, for the rates */
};

void panel_init(struct panel *panel, struct store *totals);
void panel_free(struct panel *panel);

/* How many lines it could fill; 0 while it has no key. */
size_t panel_height(const struct panel *panel, const struct options *options);
/* The greatest values come first. `interval` is the nanoseconds since the view before. */
void panel_draw(struct panel *panel, struct screen *screen, const struct options *options,
                size_t height, int64_t interval);
