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
