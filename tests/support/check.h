/* Checks for C tests. A failed one says where and why, and ends the program. */
#pragma once

#include "lang/support/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PRINTF_LIKE(3)
static inline _Noreturn void check_failed(const char *file, int line, const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "%s:%d: ", file, line);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

/* The condition, then a printf format and its arguments. */
#define CHECK_THAT(condition, ...) \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))

#define CHECK(condition) CHECK_THAT(condition, "%s is false", #condition)

#define CHECK_INT(actual, expected)                                                            \
    do {                                                                                       \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);            \
        CHECK_THAT(actual_ == expected_, "%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

#define CHECK_TEXT_(actual, expected, holds, relation)                               \
    do {                                                                             \
        const char *actual_ = (actual), *expected_ = (expected);                     \
        CHECK_THAT(actual_ && (holds), "%s is \"%s\", " relation " \"%s\"", #actual, \
                   actual_ ? actual_ : "(null)", expected_);                         \
    } while (0)

#define CHECK_STRING(actual, expected) \
    CHECK_TEXT_(actual, expected, strcmp(actual_, expected_) == 0, "not")
#define CHECK_CONTAINS(actual, part) \
    CHECK_TEXT_(actual, part, strstr(actual_, expected_), "without")
