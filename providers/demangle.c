#include "providers/demangle.h"

#include "lang/support/vector.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* Each back reference can double the text, so a name of 300 bytes can spell gigabytes. */
enum {
    MOST_GROWTH = 128
};

struct spelling {
    VECTOR(char) text;
    size_t most;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *context)
{
    struct spelling *spelling = context;
    if (spelling->text.count + length > spelling->most)
        longjmp(spelling->too_long, 1);
    VECTOR_RESERVE(&spelling->text, spelling->text.count + length + 1);
    *(char *)mempcpy(spelling->text.items + spelling->text.count, piece, length) = '\0';
    spelling->text.count += length;
}

/* Rust comes first, since its older names are also valid in C++. */
static bool spell(const char *name, struct spelling *spelling)
{
    if (setjmp(spelling->too_long))
        return false;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, add_piece, spelling))
        return true;
    spelling->text.count = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, add_piece, spelling);
}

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
    if (!is_mangled(name))
        return name;
    struct spelling spelling = {.most = MOST_GROWTH * strlen(name)};
    const char *suffix = strstr(name, "17h") || name[1] == 'R' ? NULL : strchr(name, '.');
    if (spell(name, &spelling) && spelling.text.count) {
        remove_abi_tags(spelling.text.items);
        name = arena_printf(arena, "%s%s", spelling.text.items, suffix ? suffix : "");
    }
    VECTOR_FREE(&spelling.text);
    return name;
}
