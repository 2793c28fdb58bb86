/* Script text, and places in it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct source {
    const char *name; /* a path, or the text of a command-line clause */
    const char *text;
    size_t length;
};

struct place {
    const struct source *source;
    const char *file; /* differs from the source's name after a #line */
    uint32_t line;
    uint32_t offset; /* into the source's text */
};

/* Prints the place's line, and a caret under the place. */
void place_print_excerpt(const struct place *place, FILE *out);
