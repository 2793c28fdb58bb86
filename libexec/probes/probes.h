/*
 * Probes that a program makes while it runs. Installed as <dtracy/probes.h>.
 *
 *     struct dtracy_provider *shop = dtracy_provider_new("shop", NULL);
 *     const struct dtracy_argument arguments[] = {
 *         {"item", DTRACY_STRING},
 *         {"cents", DTRACY_INT32},
 *     };
 *     struct dtracy_probe *sale = dtracy_provider_add(shop, NULL, "sale", arguments, 2);
 *     dtracy_provider_load(shop);
 *     DTRACY_FIRE(sale, "tea", 250);
 *     dtracy_provider_free(shop);
 *
 * A provider is loaded as a small shared object with standard notes, so any tracer can use it, and
 * no privilege is needed. A dtracy that is already running has attached when the load returns.
 *
 * Errors need no handling: a probe that could not be made or loaded is never enabled, every
 * function takes a NULL provider, and dtracy_provider_load() reports the first failure.
 *
 * One thread builds and loads a provider. Any thread may then test and fire its probes, also in a
 * signal handler, and also while another unloads it. Only freeing must wait for the last use.
 */
#ifndef DTRACY_PROBES_H
#define DTRACY_PROBES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Other tracers read up to 12 arguments. */
#define DTRACY_MAX_ARGUMENTS 32
#define DTRACY_MAX_NAME 240
#define DTRACY_MAX_PROBES 1000000

/* X(constant, its type in D, its size in bytes and negative if signed, how `...` passes it) */
#define DTRACY_TYPES(X)                         \
    X(DTRACY_INT8, "int8_t", -1, int)           \
    X(DTRACY_UINT8, "uint8_t", 1, int)          \
    X(DTRACY_INT16, "int16_t", -2, int)         \
    X(DTRACY_UINT16, "uint16_t", 2, int)        \
    X(DTRACY_INT32, "int32_t", -4, int32_t)     \
    X(DTRACY_UINT32, "uint32_t", 4, uint32_t)   \
    X(DTRACY_INT64, "int64_t", -8, int64_t)     \
    X(DTRACY_UINT64, "uint64_t", 8, uint64_t)   \
    X(DTRACY_STRING, "string", 8, const char *) \
    X(DTRACY_POINTER, "void *", 8, void *)      \
    X(DTRACY_DOUBLE, "double", 8, double)

enum dtracy_type {
#define DTRACY_CONSTANT(constant, name, size, passed) constant,
    DTRACY_TYPES(DTRACY_CONSTANT)
#undef DTRACY_CONSTANT
};

struct dtracy_argument {
    const char *name; /* for args.name; may be NULL */
    enum dtracy_type type;
};

/* The start of a probe. The semaphore counts its tracers, and is readable until the free. */
struct dtracy_probe {
    const volatile uint16_t *semaphore;
};

struct dtracy_provider;

/*
 * The parts of provider<pid>:module:function:name. They are copied. Each has up to DTRACY_MAX_NAME
 * bytes, and no colon, slash, blank or control character. A provider's name does not end in a
 * digit. A NULL module is the provider's name, and a NULL function the probe's. In a name, __ reads
 * as a dash.
 *
 * The first gives NULL only when memory runs out. The second never does, and the probe belongs to
 * the provider. No two of its probes may have the same function and name.
 */
struct dtracy_provider *dtracy_provider_new(const char *name, const char *module);
struct dtracy_probe *dtracy_provider_add(struct dtracy_provider *provider, const char *function,
                                         const char *name, const struct dtracy_argument *arguments,
                                         size_t count);

/*
 * Shows the probes to tracers; none can be added afterwards. It keeps one descriptor open, and
 * needs /proc. On failure errno is EINVAL if the definition is at fault, and else what the system
 * said.
 */
bool dtracy_provider_load(struct dtracy_provider *provider);
/* The first failure in words, or NULL. */
const char *dtracy_provider_error(const struct dtracy_provider *provider);

/* Takes the probes away for good, without waiting. They stay valid, and do nothing. */
void dtracy_provider_unload(struct dtracy_provider *provider);
/* Unloads if need be, and frees the provider and its probes. */
void dtracy_provider_free(struct dtracy_provider *provider);

static inline bool dtracy_probe_enabled(const struct dtracy_probe *probe)
{
    return __builtin_expect(*__atomic_load_n(&probe->semaphore, __ATOMIC_ACQUIRE) != 0, 0);
}

/* Takes each argument as DTRACY_TYPES says: as with printf(), a 64-bit one must be passed as such.
 */
void dtracy_probe_fire(const struct dtracy_probe *probe, ...);
/* For bindings: a word for each argument, which holds an integer, an address or a double's bits. */
void dtracy_probe_fire_words(const struct dtracy_probe *probe, const uint64_t *words);

/* DTRACY_FIRE(probe, arguments...) evaluates the arguments only if the probe is enabled. */
#define DTRACY_FIRE(...)                                              \
    do {                                                              \
        if (dtracy_probe_enabled(DTRACY_FIRST_OF(__VA_ARGS__, none))) \
            dtracy_probe_fire(__VA_ARGS__);                           \
    } while (0)
#define DTRACY_FIRST_OF(first, ...) (first)

#ifdef __cplusplus
}
#endif

#endif
