#include "providers/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Every function that returns a std::string has an [abi:cxx11], which nobody writes. */
static void remove_abi_tags(char *name)
{
    for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

const char *demangle(struct arena *arena, const char *name)
{
    char *text = is_mangled(name) ? cplus_demangle(name, DMGL_AUTO) : NULL;
    if (!text)
        return name;
    remove_abi_tags(text);
    const char *suffix = strstr(name, "17h") || name[1] == 'R' ? NULL : strchr(name, '.');
    const char *demangled = arena_printf(arena, "%s%s", text, suffix ? suffix : "");
    free(text);
    return demangled;
}
