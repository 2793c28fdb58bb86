#include "runtime/output/buckets.h"

#define LARGEST_POWER_OF_TWO (UINT64_C(1) << 62)

static int64_t linear_limit(const struct aggregation *aggregation)
{
    return aggregation->linear.base + aggregation->linear.levels * aggregation->linear.step;
}

static int64_t linear_bucket(const struct aggregation *aggregation, int64_t value)
{
    int64_t base = aggregation->linear.base;
    if (value < base)
        return base - 1;
    if (value >= linear_limit(aggregation))
        return linear_limit(aggregation);
    return value - (value - base) % aggregation->linear.step;
}

/* The other two kinds are mirrored around zero. This is the positive half of one bucket. */
struct span {
    uint64_t start;
    uint64_t end; /* the next one's start, or 0 */
    bool is_open; /* it holds all that is beyond the range */
};

static struct span power_span(uint64_t magnitude)
{
    if (magnitude >= LARGEST_POWER_OF_TWO)
        return (struct span){.start = LARGEST_POWER_OF_TWO};
    uint64_t start = magnitude ? UINT64_C(1) << (63 - __builtin_clzll(magnitude)) : 0;
    return (struct span){.start = start, .end = GREATER(2 * start, 1)};
}

static struct span log_linear_span(const struct aggregation *aggregation, uint64_t magnitude)
{
    uint64_t factor = (uint64_t)aggregation->log_linear.factor;
    uint64_t power = 1;
    int64_t order = 0;
    for (uint64_t next; order <= aggregation->log_linear.high_magnitude; order++, power = next) {
        bool is_in_range = order >= aggregation->log_linear.low_magnitude;
        if (__builtin_mul_overflow(power, factor, &next) || (is_in_range && next > magnitude))
            break;
    }
    if (magnitude < power)
        return (struct span){.end = power <= INT64_MAX ? power : 0};
    if (order > aggregation->log_linear.high_magnitude)
        return (struct span){.start = power, .is_open = true};
    __uint128_t share = (__uint128_t)power * factor / (uint64_t)aggregation->log_linear.steps;
    uint64_t width = share > INT64_MAX ? INT64_MAX : GREATER((uint64_t)share, 1);
    uint64_t start = magnitude - magnitude % width;
    return (struct span){.start = GREATER(start, power),
                         .end = start + width <= INT64_MAX ? start + width : 0};
}

static struct span span_of(const struct aggregation *aggregation, int64_t value)
{
    uint64_t magnitude = value == INT64_MIN ? INT64_MAX : (uint64_t)llabs(value);
    if (aggregation->aggregator == AGGREGATOR_QUANTIZE)
        return power_span(magnitude);
    return log_linear_span(aggregation, magnitude);
}

int64_t bucket_of(const struct aggregation *aggregation, int64_t value)
{
    if (aggregation->aggregator == AGGREGATOR_LQUANTIZE)
        return linear_bucket(aggregation, value);
    int64_t start = (int64_t)span_of(aggregation, value).start;
    return value < 0 ? -start : start;
}

int64_t bucket_after(const struct aggregation *aggregation, int64_t bucket)
{
    if (aggregation->aggregator == AGGREGATOR_LQUANTIZE) {
        int64_t width = bucket < aggregation->linear.base ? 1 : aggregation->linear.step;
        return linear_bucket(aggregation, bucket + width);
    }
    if (bucket < 0)
        return bucket_of(aggregation, bucket + 1);
    uint64_t end = span_of(aggregation, bucket).end;
    return end ? (int64_t)end : bucket;
}

int64_t bucket_before(const struct aggregation *aggregation, int64_t bucket)
{
    if (aggregation->aggregator == AGGREGATOR_LQUANTIZE)
        return linear_bucket(aggregation, bucket - 1);
    return -bucket_after(aggregation, -bucket);
}

enum bucket_shape bucket_shape(const struct aggregation *aggregation, int64_t bucket)
{
    if (aggregation->aggregator == AGGREGATOR_LQUANTIZE) {
        if (bucket < aggregation->linear.base)
            return BUCKET_BELOW;
        return bucket == linear_limit(aggregation) ? BUCKET_AT_LEAST : BUCKET_PLAIN;
    }
    struct span span = span_of(aggregation, bucket);
    if (span.is_open)
        return bucket < 0 ? BUCKET_AT_MOST : BUCKET_AT_LEAST;
    return !bucket && span.end != 1 ? BUCKET_NEAR_ZERO : BUCKET_PLAIN;
}

int64_t bucket_most(const struct aggregation *aggregation, int64_t bucket)
{
    if (bucket < 0 && aggregation->aggregator != AGGREGATOR_LQUANTIZE)
        return bucket;
    int64_t next = bucket_after(aggregation, bucket);
    return next == bucket ? INT64_MAX : next - 1;
}

int64_t bucket_least(const struct aggregation *aggregation, int64_t bucket)
{
    int64_t previous = bucket_before(aggregation, bucket);
    return previous == bucket ? INT64_MIN : bucket_most(aggregation, previous) + 1;
}
