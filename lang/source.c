#include "lang/source.h"

#include "lang/support/util.h"

#include <stdbool.h>

enum {
    EXCERPT_REACH = 100 /* bytes shown on each side of the place */
};

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

void place_print_excerpt(const struct place *place, FILE *out)
{
    if (!place->source)
        return;
    const char *text = place->source->text;
    size_t length = place->source->length;
    size_t at = LESSER(place->offset, length);
    size_t start = at;
    size_t end = at;
    while (start > 0 && text[start - 1] != '\n' && at - start < EXCERPT_REACH)
        start--;
    while (end < length && text[end] != '\n' && text[end] != '\r' && end - at < EXCERPT_REACH)
        end++;
    while (start < at && continues_character(text[start]))
        start++;
    while (end > at && end < length && continues_character(text[end]))
        end--;

    fputs("    ", out);
    for (size_t i = start; i < end; i++) {
        unsigned char byte = (unsigned char)text[i];
        fputc((byte < ' ' && byte != '\t') || byte == 0x7f ? ' ' : byte, out);
    }
    fputs("\n    ", out);
    for (size_t i = start; i < at; i++) {
        if (!continues_character(text[i]))
            fputc(text[i] == '\t' ? '\t' : ' ', out);
    }
    fputs("^\n", out);
}
