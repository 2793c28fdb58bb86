#include "lang/support/printable.h"

#include <string.h>

size_t decode_utf8(const char *text, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code = (unsigned char)*text;
    if (*code < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~(*code << 24));
    if (length < 2 || length > 4 || length > left)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

char *make_printable(char *text)
{
    for (char *at = text, *end = text + strlen(text); at < end;) {
        uint32_t code = 0;
        size_t length = decode_utf8(at, (size_t)(end - at), &code);
        if (length && !is_control_character(code))
            at += length;
        else
            *at++ = '?';
    }
    return text;
}
