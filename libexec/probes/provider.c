/* The life of a provider: definition, loading, firing, unloading. */
#include "libexec/probes/internal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* `users` counts the threads that are firing, in units of USER, beside this bit. */
enum {
    IS_LOADED = 1,
    USER = 2
};

struct dtracy_provider {
    struct definition definition;
    size_t capacity;
    struct loaded loaded;
    atomic_size_t users;
    bool is_sealed;
    int cause;
    char error[2 * DTRACY_MAX_NAME + 160];
};

static const uint16_t NEVER = 0;
static const struct made_probe NO_PROBE = {.public = {&NEVER}};

__attribute__((format(printf, 3, 4))) static bool refuse(struct dtracy_provider *provider,
                                                         int cause, const char *format, ...)
{
    if (provider->cause)
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(provider->error, sizeof provider->error, format, arguments);
    va_end(arguments);
    provider->cause = cause;
    return false;
}

static bool check_name(struct dtracy_provider *provider, const char *what, const char *name)
{
    if (!name || !*name)
        return refuse(provider, EINVAL, "the name of %s is empty", what);
    if (strlen(name) > DTRACY_MAX_NAME)
        return refuse(provider, EINVAL, "the name of %s is longer than %d bytes", what,
                      DTRACY_MAX_NAME);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at <= ' ' || *at == 0x7f || *at == ':' || *at == '/')
            return refuse(provider, EINVAL,
                          "the name of %s has a colon, slash, blank or control character after "
                          "\"%.*s\"",
                          what, (int)((const char *)at - name), name);
    return true;
}

struct dtracy_provider *dtracy_provider_new(const char *name, const char *module)
{
    struct dtracy_provider *provider = calloc(1, sizeof *provider);
    module = module ? module : name;
    if (!provider || !check_name(provider, "the provider", name) ||
        !check_name(provider, "the module", module))
        return provider;
    if (strchr("0123456789", name[strlen(name) - 1]))
        refuse(provider, EINVAL, "provider %s ends in a digit, which would read as a pid", name);
    snprintf(provider->definition.name, sizeof provider->definition.name, "%s", name);
    snprintf(provider->definition.module, sizeof provider->definition.module, "%s", module);
    return provider;
}

static bool check_arguments(struct dtracy_provider *provider, const char *name,
                            const struct dtracy_argument *arguments, size_t count)
{
    if (count > DTRACY_MAX_ARGUMENTS)
        return refuse(provider, EINVAL, "probe %s has more than %d arguments", name,
                      DTRACY_MAX_ARGUMENTS);
    for (size_t at = 0; at < count; at++) {
        if ((unsigned)arguments[at].type > DTRACY_DOUBLE)
            return refuse(provider, EINVAL, "argument %zu of probe %s has no known type", at, name);
        if (arguments[at].name && !check_name(provider, "an argument", arguments[at].name))
            return false;
    }
    return true;
}

static bool make_room(struct dtracy_provider *provider)
{
    struct definition *definition = &provider->definition;
    if (definition->count == DTRACY_MAX_PROBES)
        return refuse(provider, EINVAL, "there are more than %d probes", DTRACY_MAX_PROBES);
    if (definition->count < provider->capacity)
        return true;
    size_t capacity = 2 * provider->capacity + 8;
    struct made_probe **probes = reallocarray(definition->probes, capacity, sizeof(void *));
    if (!probes)
        return refuse(provider, ENOMEM, "out of memory");
    definition->probes = probes;
    provider->capacity = capacity;
    return true;
}

static const char *keep(char **space, const char *text)
{
    const char *copy = *space;
    *space = stpcpy(*space, text ? text : "") + 1;
    return copy;
}

static struct made_probe *new_probe(const char *function, const char *name,
                                    const struct dtracy_argument *arguments, size_t count)
{
    size_t text_size = strlen(function) + strlen(name) + 2 + count;
    for (size_t at = 0; at < count; at++)
        text_size += arguments[at].name ? strlen(arguments[at].name) : 0;
    struct made_probe *probe = calloc(1, sizeof *probe + count * sizeof *arguments + text_size);
    if (!probe)
        return NULL;
    char *space = (char *)&probe->arguments[count];
    probe->public.semaphore = &NEVER;
    probe->function = keep(&space, function);
    probe->name = keep(&space, name);
    probe->count = count;
    for (size_t at = 0; at < count; at++)
        probe->arguments[at] =
            (struct dtracy_argument){keep(&space, arguments[at].name), arguments[at].type};
    return probe;
}

struct dtracy_probe *dtracy_provider_add(struct dtracy_provider *provider, const char *function,
                                         const char *name, const struct dtracy_argument *arguments,
                                         size_t count)
{
    struct dtracy_probe *none = (struct dtracy_probe *)&NO_PROBE.public;
    function = function ? function : name;
    if (!provider || !check_name(provider, "a probe", name) ||
        !check_name(provider, "a function", function) ||
        !check_arguments(provider, name, arguments, count) || !make_room(provider))
        return none;
    struct made_probe *probe =
        provider->is_sealed ? NULL : new_probe(function, name, arguments, count);
    if (!probe) {
        if (provider->is_sealed)
            refuse(provider, EINVAL, "probe %s was added after the provider was loaded", name);
        refuse(provider, ENOMEM, "out of memory");
        return none;
    }
    probe->provider = provider;
    provider->definition.probes[provider->definition.count++] = probe;
    return &probe->public;
}

static int compare_probes(const void *left, const void *right)
{
    const struct made_probe *a = *(void *const *)left, *b = *(void *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->function, b->function);
}

static void load(struct dtracy_provider *provider)
{
    struct made_probe **probes = provider->definition.probes;
    size_t count = provider->definition.count;
    qsort(probes, count, sizeof(void *), compare_probes);
    for (size_t at = 1; at < count; at++) {
        if (compare_probes(&probes[at - 1], &probes[at]) == 0) {
            refuse(provider, EINVAL, "probe %s:%s is defined twice", probes[at]->function,
                   probes[at]->name);
            return;
        }
    }
    struct loaded *loaded = &provider->loaded;
    const char *reason = loader_open(&provider->definition, loaded);
    if (reason) {
        refuse(provider, errno, "cannot load provider %s: %s", provider->definition.name, reason);
        return;
    }
    const uint16_t *semaphores = (const uint16_t *)(loaded->base + loaded->image.semaphores);
    for (size_t at = 0; at < count; at++)
        probes[at]->stub =
            (stub_function *)(loaded->base + loaded->image.code + at * loaded->image.stub_size);
    provider->users = IS_LOADED;
    for (size_t at = 0; at < count; at++)
        __atomic_store_n(&probes[at]->public.semaphore, &semaphores[at], __ATOMIC_RELEASE);
}

bool dtracy_provider_load(struct dtracy_provider *provider)
{
    if (!provider) {
        errno = ENOMEM;
        return false;
    }
    if (!provider->is_sealed && !provider->cause && provider->definition.count)
        load(provider);
    provider->is_sealed = true;
    if (provider->cause)
        errno = provider->cause;
    return !provider->cause;
}

const char *dtracy_provider_error(const struct dtracy_provider *provider)
{
    if (!provider)
        return "out of memory";
    return provider->cause ? provider->error : NULL;
}

/* The code stays until the last thread has left it, so nobody ever waits. */
static bool enter(struct dtracy_provider *provider)
{
    size_t users = provider->users;
    while (users & IS_LOADED)
        if (atomic_compare_exchange_weak(&provider->users, &users, users + USER))
            return true;
    return false;
}

static void leave(struct dtracy_provider *provider)
{
    if (atomic_fetch_sub(&provider->users, USER) == USER)
        loader_retire(&provider->loaded);
}

void dtracy_provider_unload(struct dtracy_provider *provider)
{
    if (!provider || !enter(provider))
        return;
    for (size_t at = 0; at < provider->definition.count; at++)
        __atomic_store_n(&provider->definition.probes[at]->public.semaphore, &NEVER,
                         __ATOMIC_RELEASE);
    provider->users &= ~(size_t)IS_LOADED;
    leave(provider);
}

void dtracy_provider_free(struct dtracy_provider *provider)
{
    if (!provider)
        return;
    if (provider->loaded.handle)
        loader_close(&provider->loaded);
    for (size_t at = 0; at < provider->definition.count; at++)
        free(provider->definition.probes[at]);
    free(provider->definition.probes);
    free(provider);
}

void dtracy_probe_fire_words(const struct dtracy_probe *probe, const uint64_t *words)
{
    const struct made_probe *made = (const struct made_probe *)probe;
    if (!dtracy_probe_enabled(probe) || !enter(made->provider))
        return;
    made->stub(words);
    leave(made->provider);
}

/* The note gives each argument's size, so the rest of its word may be anything. */
static uint64_t take_word(enum dtracy_type type, va_list *arguments)
{
    uint64_t word = 0;
    switch (type) {
#define X(constant, name, size, passed)                        \
    case constant: {                                           \
        __typeof__(passed) value = va_arg(*arguments, passed); \
        memcpy(&word, &value, sizeof(passed));                 \
        break;                                                 \
    }
        DTRACY_TYPES(X) /* NOLINT(bugprone-branch-clone): several are passed alike */
#undef X
    }
    return word;
}

void dtracy_probe_fire(const struct dtracy_probe *probe, ...)
{
    const struct made_probe *made = (const struct made_probe *)probe;
    uint64_t words[DTRACY_MAX_ARGUMENTS];
    va_list arguments;
    va_start(arguments, probe);
    for (size_t at = 0; at < made->count; at++)
        words[at] = take_word(made->arguments[at].type, &arguments);
    va_end(arguments);
    dtracy_probe_fire_words(probe, words);
}
