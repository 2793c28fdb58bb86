/* The beginnings of strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What follows `start`, or NULL if the text has another. */
static inline const char *text_after(const char *text, const char *start)
{
    return starts_with(text, start) ? text + strlen(start) : NULL;
}

/* Moves the cursor past `start`, if that comes next. */
static inline bool skip_start(const char **cursor, const char *start)
{
    const char *rest = text_after(*cursor, start);
    if (rest)
        *cursor = rest;
    return rest;
}

/* 0 if the text does not begin with one. It need not be terminated. */
static inline size_t byte_order_mark_length(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
