/* The module's state, which Mono hands to every callback. It lasts as long as the process. */
#pragma once

#include "libexec/mono/names.h"

#include <mono/metadata/profiler.h>

/* X(name, word): what costs time even with no tracer attached, and so must be asked for. */
#define FEATURES(X)                       \
    X(FEATURE_METHODS, "methods")         \
    X(FEATURE_ALLOCATIONS, "allocations") \
    X(FEATURE_JIT, "jit")                 \
    X(FEATURE_STACKS, "stacks")

enum feature {
#define X(name, word) name,
    FEATURES(X)
#undef X
    FEATURE_COUNT
};

struct _MonoProfiler {
    MonoProfilerHandle handle;
    struct names names;
    atomic_bool has_corlib, ignores_aot_images;
    int perf_map;
};

/* Each installs the callbacks that fire some of the probes. */
void events_watch_methods(MonoProfilerHandle handle);
void events_watch_allocations(MonoProfilerHandle handle);
void events_watch_jit(MonoProfilerHandle handle);
/* Exceptions, collections, locks and threads: rare or slow enough to be always there. */
void events_watch_the_rest(MonoProfilerHandle handle);

/* A bit for each feature that is on. The tracer reads it, to tell why a probe is silent. */
__attribute__((visibility("default"))) extern unsigned dtracy_mono_features;

/* Mono calls it for each --profile=dtracy[:FEATURE,...], before it loads any assembly. */
__attribute__((visibility("default"))) void mono_profiler_init_dtracy(const char *description);
