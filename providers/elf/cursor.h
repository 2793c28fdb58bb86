/* Reads DWARF's numbers from bytes that are not trusted. Past the end, all reads give 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at, *end;
    bool has_overrun;
};

/* Moves past some bytes, and gives a cursor on them. */
static inline struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    bool fits = size <= (uint64_t)(cursor->end - start);
    cursor->has_overrun |= !fits;
    cursor->at = fits ? start + size : cursor->end;
    return (struct cursor){start, fits ? cursor->at : start, !fits};
}

static inline uint64_t take_number(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    struct cursor bytes = take_bytes(cursor, size);
    if (!bytes.has_overrun)
        memcpy(&number, bytes.at, size);
    return number;
}

static inline uint8_t take_byte(struct cursor *cursor)
{
    return (uint8_t)take_number(cursor, 1);
}

static inline uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(cursor);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && byte & 0x40)
            number |= ~UINT64_C(0x7f) << shift;
        break;
    }
    return number;
}
