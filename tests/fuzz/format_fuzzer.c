/* The formats of printf() and its kin. */
#include "lang/format.h"
#include "lang/limits.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = text_of(bytes, size);
    struct arena arena = {0};
    struct error error;
    const struct format *format = format_parse(&arena, text, &error);
    for (size_t at = 0; format && at < format->pieces.count; at++) {
        const struct format_piece *piece = &format->pieces.items[at];
        CHECK(piece->text_length <= size);
        CHECK(piece->width <= MAX_FORMAT_WIDTH && piece->precision <= MAX_FORMAT_WIDTH);
    }
    arena_free(&arena);
    free(text);
    return 0;
}
