/* The value of one key of an aggregation: a few words, all zero until something is added. */
#pragma once

#include "runtime/output/buckets.h"

struct bar {
    int64_t bucket;
    int64_t total;
};

/* Only the buckets that were ever used, in order. */
struct histogram {
    uint32_t count;
    uint32_t capacity;
    int64_t sum; /* of the values themselves; known only under sums_histograms */
    struct bar bars[];
};

/* In a joined row, this stands for a key that an aggregation lacks. */
extern const uint64_t empty_cell[];

size_t cell_words(const struct aggregation *aggregation);
/* `words` is what follows the key's fields in a tally. */
void cell_add(const struct aggregation *aggregation, uint64_t *cell, const uint64_t *words);
/* For a histogram's tally that has a sum, after cell_add(). */
void cell_add_sum(uint64_t *cell, const uint64_t *words);
/* Also frees what the cell holds. */
void cell_clear(const struct aggregation *aggregation, uint64_t *cell);

/* For all but histograms. */
int64_t cell_number(const struct aggregation *aggregation, const uint64_t *cell, int64_t normal);
const struct histogram *cell_histogram(const uint64_t *cell);
/* The number, or for a histogram how many values it holds. */
int64_t cell_amount(const struct aggregation *aggregation, const uint64_t *cell, int64_t normal);
/* False for a min(), max(), avg() or stddev() that has been cleared. */
bool cell_has_value(const struct aggregation *aggregation, const uint64_t *cell);

struct moments {
    int64_t count, sum;
};

/* For avg(), stddev() and histograms. */
struct moments cell_moments(const struct aggregation *aggregation, const uint64_t *cell);
int64_t normalized(int64_t number, int64_t normal);

int cell_compare(const struct aggregation *aggregation, const uint64_t *left,
                 const uint64_t *right);
/* A lesser rank means a lesser cell. Histograms of one rank may still differ. */
uint64_t cell_rank(const struct aggregation *aggregation, const uint64_t *cell);

#define THREE_WAY(left, right) (((left) > (right)) - ((left) < (right)))
