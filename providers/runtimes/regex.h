/* The part of PCRE2's syntax that needs no backtracking, as a graph of states. */
#pragma once

#include "lang/support/error.h"
#include "lang/support/vector.h"

#include <stdint.h>

enum {
    MAX_REGEX_STATES = 1024
};

struct byte_set {
    uint64_t words[4];
};

static inline bool byte_set_has(const struct byte_set *set, unsigned byte)
{
    return set->words[byte / 64] >> byte % 64 & 1;
}

enum regex_step {
    REGEX_MATCH,
    REGEX_BYTE,  /* one of `bytes`, and then `next` */
    REGEX_FORK,  /* `next` or `other` */
    REGEX_START, /* `next`, at the start of the text */
    REGEX_END,   /* `next`, at its end */
};

struct regex_state {
    enum regex_step step;
    struct byte_set bytes;
    size_t next, other;
};

/* It reads UTF-8. State 0 is the match. */
struct regex {
    VECTOR(struct regex_state) states;
    size_t first;
};

/* The pattern must be one that PCRE2 accepts. A failure names what this cannot do. */
bool regex_parse(const char *pattern, struct arena *arena, struct regex *regex,
                 struct error *error);
