/* What probes say of a method or a class, and whether the filter selects it. Each is found once. */
#pragma once

#include "libexec/filter/filter.h"
#include "libexec/mono/cache.h"

#include <mono/metadata/class.h>

struct names {
    const struct filter *filter;
    MonoImage *_Atomic program;
    struct cache cache;
};

/* The texts follow each other, the class's full name first. */
struct name {
    uint32_t hash; /* of the class and method */
    unsigned method_at, file_at;
    int line;         /* 0 if unknown */
    bool is_selected; /* a method by the filter's method terms; a class, as an exception */
    char texts[];
};

/* Neither gives NULL. */
const struct name *names_of_method(struct names *names, MonoMethod *method);
const struct name *names_of_class(struct names *names, MonoClass *class);

static inline const char *name_class(const struct name *name)
{
    return name->texts;
}

static inline const char *name_method(const struct name *name)
{
    return name->texts + name->method_at;
}

static inline const char *name_file(const struct name *name)
{
    return name->texts + name->file_at;
}

/* A type's names, with room for the full one: Namespace.Outer/Inner, without type arguments. */
struct spelling {
    struct filter_type type;
    char text[1024];
};

/* Start with the outermost type, and go inward. */
void spelling_start(struct spelling *spelling, const char *space, const char *name);
void spelling_nest(struct spelling *spelling, const char *name);
