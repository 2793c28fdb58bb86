#include "runtime/output/cell.h"

#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

/* Where things are in a cell of min() and max(), and in one of avg() and stddev(). */
enum {
    EXTREME,
    IS_SET
};
enum {
    COUNT,
    SUM,
    SQUARES_LOW,
    SQUARES_HIGH,
    MAX_CELL_WORDS
};

const uint64_t empty_cell[MAX_CELL_WORDS] = {0};

size_t cell_words(const struct aggregation *aggregation)
{
    switch (aggregation->aggregator) {
    case AGGREGATOR_MIN:
    case AGGREGATOR_MAX:
    case AGGREGATOR_AVG:
        return 2;
    case AGGREGATOR_STDDEV:
        return MAX_CELL_WORDS;
    default:
        return 1;
    }
}

static struct histogram *histogram_in(const uint64_t *cell)
{
    void *histogram;
    memcpy(&histogram, cell, sizeof histogram);
    return histogram;
}

const struct histogram *cell_histogram(const uint64_t *cell)
{
    static const struct histogram empty = {0};
    return *cell ? histogram_in(cell) : &empty;
}

static struct histogram *with_room(uint64_t *cell)
{
    struct histogram *histogram = histogram_in(cell);
    uint32_t count = histogram ? histogram->count : 0;
    if (histogram && count < histogram->capacity)
        return histogram;
    uint32_t capacity = GREATER(2 * count, 1);
    int64_t sum = histogram ? histogram->sum : 0;
    histogram = allocated(realloc(histogram, sizeof *histogram + capacity * sizeof(struct bar)));
    *histogram = (struct histogram){count, capacity, sum};
    *cell = (uintptr_t)histogram;
    return histogram;
}

static void add_to_bucket(uint64_t *cell, int64_t bucket, uint64_t weight)
{
    struct histogram *histogram = histogram_in(cell);
    uint32_t at = 0;
    for (uint32_t end = histogram ? histogram->count : 0; at < end;) {
        uint32_t middle = (at + end) / 2;
        struct bar *bar = &histogram->bars[middle];
        if (bar->bucket == bucket) {
            bar->total = (int64_t)((uint64_t)bar->total + weight);
            return;
        }
        if (bar->bucket < bucket)
            at = middle + 1;
        else
            end = middle;
    }
    histogram = with_room(cell);
    struct bar *bar = &histogram->bars[at];
    memmove(bar + 1, bar, (histogram->count++ - at) * sizeof *bar);
    *bar = (struct bar){bucket, (int64_t)weight};
}

void cell_add(const struct aggregation *aggregation, uint64_t *cell, const uint64_t *words)
{
    switch (aggregation->aggregator) {
    case AGGREGATOR_COUNT:
    case AGGREGATOR_SUM:
        *cell += *words;
        break;
    case AGGREGATOR_MIN:
    case AGGREGATOR_MAX:
        if (!cell[IS_SET] || ((int64_t)*words < (int64_t)cell[EXTREME]) ==
                                 (aggregation->aggregator == AGGREGATOR_MIN))
            cell[EXTREME] = *words;
        cell[IS_SET] = true;
        break;
    case AGGREGATOR_STDDEV:
        cell[SQUARES_LOW] += words[SQUARES_LOW];
        cell[SQUARES_HIGH] += words[SQUARES_HIGH] + (cell[SQUARES_LOW] < words[SQUARES_LOW]);
        __attribute__((fallthrough));
    case AGGREGATOR_AVG:
        cell[COUNT] += words[COUNT];
        cell[SUM] += words[SUM];
        break;
    default:
        add_to_bucket(cell, bucket_of(aggregation, (int64_t)words[0]), words[1]);
    }
}

void cell_add_sum(uint64_t *cell, const uint64_t *words)
{
    struct histogram *histogram = histogram_in(cell);
    histogram->sum = (int64_t)((uint64_t)histogram->sum + words[1 + SUM]);
}

void cell_clear(const struct aggregation *aggregation, uint64_t *cell)
{
    if (is_histogram(aggregation))
        free(histogram_in(cell));
    memset(cell, 0, cell_words(aggregation) * sizeof *cell);
}

int64_t normalized(int64_t number, int64_t normal)
{
    if (normal == 1)
        return number;
    return normal == -1 ? (int64_t)(0 - (uint64_t)number) : number / normal;
}

static int64_t average(const uint64_t *cell)
{
    return cell[COUNT] ? normalized((int64_t)cell[SUM], (int64_t)cell[COUNT]) : 0;
}

static uint64_t square_root(__uint128_t square)
{
    uint64_t root = 0;
    for (uint64_t bit = square >> 64 ? SIGN_BIT : UINT64_C(1) << 31; bit; bit >>= 1) {
        if ((__uint128_t)(root | bit) * (root | bit) <= square)
            root |= bit;
    }
    return root;
}

/* In whole numbers at every step, as DTrace has it. */
static int64_t deviation(const uint64_t *cell)
{
    if (!cell[COUNT])
        return 0;
    __uint128_t squares = (__uint128_t)cell[SQUARES_HIGH] << 64 | cell[SQUARES_LOW];
    __int128_t mean = average(cell);
    return (int64_t)square_root(squares / cell[COUNT] - (__uint128_t)(mean * mean));
}

int64_t cell_number(const struct aggregation *aggregation, const uint64_t *cell, int64_t normal)
{
    if (aggregation->aggregator == AGGREGATOR_AVG)
        return normalized(average(cell), normal);
    if (aggregation->aggregator == AGGREGATOR_STDDEV)
        return normalized(deviation(cell), normal);
    return normalized((int64_t)*cell, normal);
}

struct moments cell_moments(const struct aggregation *aggregation, const uint64_t *cell)
{
    if (!is_histogram(aggregation))
        return (struct moments){(int64_t)cell[COUNT], (int64_t)cell[SUM]};
    const struct histogram *histogram = cell_histogram(cell);
    uint64_t count = 0;
    for (uint32_t i = 0; i < histogram->count; i++)
        count += (uint64_t)histogram->bars[i].total;
    return (struct moments){(int64_t)count, histogram->sum};
}

int64_t cell_amount(const struct aggregation *aggregation, const uint64_t *cell, int64_t normal)
{
    if (is_histogram(aggregation))
        return normalized(cell_moments(aggregation, cell).count, normal);
    return cell_number(aggregation, cell, normal);
}

bool cell_has_value(const struct aggregation *aggregation, const uint64_t *cell)
{
    if (aggregation->aggregator == AGGREGATOR_MIN || aggregation->aggregator == AGGREGATOR_MAX)
        return cell[IS_SET];
    return cell_words(aggregation) == 1 || cell[COUNT];
}

/* Histograms are ordered by the sum of their values, and then by how many were zero. */
struct weight {
    long double sum;
    int64_t zeroes;
};

static struct weight weigh(const struct aggregation *aggregation, const uint64_t *cell)
{
    const struct histogram *histogram = cell_histogram(cell);
    struct weight weight = {0};
    for (const struct bar *bar = histogram->bars; bar < histogram->bars + histogram->count; bar++) {
        int64_t value = bar->bucket;
        if (aggregation->aggregator == AGGREGATOR_LQUANTIZE)
            value += bucket_shape(aggregation, value) == BUCKET_AT_LEAST;
        weight.sum += (long double)value * (long double)bar->total;
        if (!value)
            weight.zeroes = bar->total;
    }
    return weight;
}

int cell_compare(const struct aggregation *aggregation, const uint64_t *left, const uint64_t *right)
{
    if (!is_histogram(aggregation)) {
        int64_t a = cell_number(aggregation, left, 1);
        int64_t b = cell_number(aggregation, right, 1);
        return THREE_WAY(a, b);
    }
    struct weight a = weigh(aggregation, left);
    struct weight b = weigh(aggregation, right);
    return a.sum != b.sum ? THREE_WAY(a.sum, b.sum) : THREE_WAY(a.zeroes, b.zeroes);
}

uint64_t cell_rank(const struct aggregation *aggregation, const uint64_t *cell)
{
    if (!is_histogram(aggregation))
        return (uint64_t)cell_number(aggregation, cell, 1) ^ SIGN_BIT;
    double sum = (double)weigh(aggregation, cell).sum;
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return sum < 0 ? ~bits : bits | SIGN_BIT;
}
