#include "libexec/mono/names.h"

#include "libexec/mono/text.h"

#include <mono/metadata/attrdefs.h>
#include <mono/metadata/debug-helpers.h>
#include <mono/metadata/mono-debug.h>
#include <mono/utils/mono-publib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Mono wraps methods in generated ones, many of which have the name of what they wrap. */
enum role {
    ROLE_METHOD,
    ROLE_EXTERN,   /* the wrapper is all there is of an extern method */
    ROLE_BRIDGE,   /* into a callback or into the runtime: only `wrapper` selects these */
    ROLE_PLUMBING, /* never selected, or calls would count twice */
};

void spelling_start(struct spelling *spelling, const char *space, const char *name)
{
    snprintf(spelling->text, sizeof spelling->text, "%s%s%s", space, *space ? "." : "", name);
    spelling->type = (struct filter_type){space, spelling->text, name, false};
}

void spelling_nest(struct spelling *spelling, const char *name)
{
    size_t length = strlen(spelling->text);
    snprintf(spelling->text + length, sizeof spelling->text - length, "/%s", name);
    spelling->type.short_name = name;
    spelling->type.is_nested = true;
}

static void spell_class(struct spelling *spelling, MonoClass *class)
{
    MonoClass *outer = mono_class_get_nesting_type(class);
    if (!outer) {
        spelling_start(spelling, mono_class_get_namespace(class), mono_class_get_name(class));
        return;
    }
    spell_class(spelling, outer);
    spelling_nest(spelling, mono_class_get_name(class));
}

/* The full name is the only place where Mono's interface tells the kind of a wrapper. */
static enum role role_of(MonoMethod *method)
{
    if (mono_method_get_token(method))
        return ROLE_METHOD;
    char *name = mono_method_full_name(method, false);
    enum role role = ROLE_PLUMBING;
    if (starts_with(name, "(wrapper dynamic-method)") || !starts_with(name, "(wrapper "))
        role = ROLE_METHOD;
    else if (starts_with(name, "(wrapper managed-to-native)"))
        role = strstr(name, ":__icall_wrapper_") ? ROLE_BRIDGE : ROLE_EXTERN;
    else if (starts_with(name, "(wrapper native-to-managed)"))
        role = ROLE_BRIDGE;
    mono_free(name);
    return role;
}

static bool asks_for_wrappers(const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->terms[i].kind == FILTER_WRAPPER && !filter->terms[i].excludes)
            return true;
    return false;
}

static const struct name *remember(struct names *names, const void *key, const char *class,
                                   const char *method, const MonoDebugSourceLocation *place,
                                   bool is_selected)
{
    static const union {
        struct name name;
        char room[sizeof(struct name) + 1];
    } nameless = {.room = ""};
    const char *file = place && place->source_file ? place->source_file : "";
    size_t size = sizeof(struct name) + strlen(class) + strlen(method) + strlen(file) + 3;
    struct name *name = calloc(1, size);
    if (!name)
        return &nameless.name;
    name->method_at = stpcpy(name->texts, class) + 1 - name->texts;
    name->file_at = stpcpy(name->texts + name->method_at, method) + 1 - name->texts;
    stpcpy(name->texts + name->file_at, file);
    for (unsigned i = 0; i < name->file_at; i++)
        name->hash = name->hash * 16777619 + (unsigned char)name->texts[i];
    name->line = place ? (int)place->row : 0;
    name->is_selected = is_selected;
    const struct name *kept = cache_put(&names->cache, key, name, size);
    return kept ? kept : &nameless.name;
}

/* Known under `mono --debug`, for an assembly that has its .mdb or .pdb file. */
static MonoDebugSourceLocation *find_source(MonoMethod *method)
{
    MonoDebugMethodInfo *info = mono_debug_lookup_method(method);
    return info ? mono_debug_method_lookup_location(info, 0) : NULL;
}

static const struct name *describe_method(struct names *names, MonoMethod *method)
{
    MonoClass *class = mono_method_get_class(method);
    MonoImage *image = mono_class_get_image(class);
    struct spelling spelling;
    spell_class(&spelling, class);
    enum role role = role_of(method);
    struct filter_method candidate = {
        .assembly = mono_image_get_name(image) ? mono_image_get_name(image) : "",
        .type = spelling.type,
        .name = mono_method_get_name(method),
        .is_in_program = image == names->program,
        .is_wrapper = role != ROLE_METHOD,
    };
    bool is_selected = role != ROLE_PLUMBING &&
                       (role != ROLE_BRIDGE || asks_for_wrappers(names->filter)) &&
                       filter_selects_method(names->filter, &candidate);

    char marked[sizeof spelling.text];
    if (role >= ROLE_BRIDGE) {
        snprintf(marked, sizeof marked, "(wrapper) %s", candidate.name);
        candidate.name = marked;
    }
    MonoDebugSourceLocation *place =
        is_selected && mono_method_get_token(method) ? find_source(method) : NULL;
    const struct name *name =
        remember(names, method, spelling.text, candidate.name, place, is_selected);
    mono_debug_free_source_location(place);
    return name;
}

const struct name *names_of_method(struct names *names, MonoMethod *method)
{
    const struct name *name = cache_get(&names->cache, method);
    return name ? name : describe_method(names, method);
}

const struct name *names_of_class(struct names *names, MonoClass *class)
{
    const struct name *name = cache_get(&names->cache, class);
    if (name)
        return name;
    struct spelling spelling;
    spell_class(&spelling, class);
    return remember(names, class, spelling.text, "", NULL,
                    filter_selects_exception(names->filter, &spelling.type));
}
