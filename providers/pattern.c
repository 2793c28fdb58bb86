#include "providers/provider.h"

#include <fnmatch.h>
#include <string.h>

bool pattern_is_literal(const char *pattern)
{
    return *pattern && !strpbrk(pattern, "*?[\\");
}

bool pattern_matches(const char *pattern, const char *text)
{
    if (!*pattern || strcmp(pattern, text) == 0)
        return true;
    return !pattern_is_literal(pattern) && fnmatch(pattern, text, 0) == 0;
}

char *make_printable(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_c1_control)
            *at++ = '?';
        if (is_c1_control || *at < ' ' || *at == 0x7f)
            *at = '?';
    }
    return text;
}
