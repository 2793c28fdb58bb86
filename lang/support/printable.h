/* The one rule for what may reach a terminal: UTF-8 without control characters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character that `text` starts with, or 0 if that is not UTF-8. */
size_t decode_utf8(const char *text, size_t left, uint32_t *code);

static inline bool is_control_character(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

/* For a name from a target: puts a question mark in place of each other byte. Returns the text. */
char *make_printable(char *text);
