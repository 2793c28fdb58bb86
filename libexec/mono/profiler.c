/* Starts the module, and sets Mono up so that no call of a selected method goes unseen. */
#include "libexec/mono/profiler.h"

#include "libexec/mono/calls.h"
#include "libexec/mono/corlib.h"
#include "libexec/mono/perf_map.h"
#include "libexec/mono/tuning.h"

#include <mono/metadata/assembly.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned dtracy_mono_features;

static void ignore_aot_images(MonoProfiler *profiler)
{
    if (!atomic_exchange(&profiler->ignores_aot_images, true))
        tuning_ignore_aot_images();
}

/*
 * Precompiled code has no probes, and may have inlined selected methods of other assemblies. The
 * core library loads first and calls no other, so it keeps its image, and Mono its quick start,
 * unless some of its own methods are selected.
 */
static void on_assembly(MonoProfiler *profiler, MonoAssembly *assembly)
{
    MonoImage *image = mono_assembly_get_image(assembly);
    if (atomic_exchange(&profiler->has_corlib, true)) {
        ignore_aot_images(profiler);
        if (!profiler->names.program && image && !mono_image_is_dynamic(image) &&
            mono_image_get_entry_point(image))
            profiler->names.program = image;
        return;
    }
    enum corlib_share share = corlib_selected(image, profiler->names.filter);
    if (share >= CORLIB_METHODS)
        ignore_aot_images(profiler);
    if (share == CORLIB_INTRINSICS)
        tuning_call_intrinsics();
}

static void on_unloading(MonoProfiler *profiler, MonoImage *image)
{
    (void)image;
    cache_doubt(&profiler->names.cache);
}

static void on_code(MonoProfiler *profiler, const mono_byte *code, uint64_t size,
                    MonoProfilerCodeBufferType type, const void *data)
{
    if (type != MONO_PROFILER_CODE_BUFFER_METHOD) {
        perf_map_add(profiler->perf_map, code, size, NULL, "(trampoline)");
        return;
    }
    const struct name *name = names_of_method(&profiler->names, (MonoMethod *)data);
    perf_map_add(profiler->perf_map, code, size, name_class(name), name_method(name));
}

static void turn_on(MonoProfiler *profiler, enum feature feature)
{
    MonoProfilerHandle handle = profiler->handle;
    if (dtracy_mono_features & 1U << feature)
        return;
    dtracy_mono_features |= 1U << feature;
    if (feature == FEATURE_METHODS) {
        mono_profiler_set_assembly_loading_callback(handle, on_assembly);
        events_watch_methods(handle);
    } else if (feature == FEATURE_ALLOCATIONS) {
        mono_profiler_enable_allocations();
        events_watch_allocations(handle);
    } else if (feature == FEATURE_JIT) {
        events_watch_jit(handle);
    } else if ((profiler->perf_map = perf_map_create()) >= 0) {
        /* Generated code has no unwinding tables that a tracer could find. */
        tuning_keep_frame_pointers();
        ignore_aot_images(profiler);
        mono_profiler_set_jit_code_buffer_callback(handle, on_code);
    }
}

static void turn_on_named(MonoProfiler *profiler, const char *word, size_t length)
{
    static const char *const words[] = {
#define X(name, word) word,
        FEATURES(X)
#undef X
    };
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (strlen(words[feature]) == length && memcmp(words[feature], word, length) == 0) {
            turn_on(profiler, feature);
            return;
        }
    }
#define X(name, word) " " word
    fprintf(stderr, "dtracy: the Mono module has no '%.*s'; it has:" FEATURES(X) "\n", (int)length,
            word);
#undef X
}

/* A failure leaves the program to run without probes. */
static bool start(MonoProfiler *profiler)
{
    char message[FILTER_MESSAGE_SIZE];
    const char *spec = getenv("DTRACY_METHODS");
    profiler->names.filter = filter_parse(spec ? spec : "", message);
    if (!profiler->names.filter) {
        fprintf(stderr, "dtracy: in DTRACY_METHODS: %s\n", message);
        return false;
    }
    if (!calls_init()) {
        fputs("dtracy: the Mono module cannot get thread-local storage\n", stderr);
        return false;
    }
    profiler->handle = mono_profiler_create(profiler);
    mono_profiler_set_image_unloading_callback(profiler->handle, on_unloading);
    events_watch_the_rest(profiler->handle);
    return true;
}

void mono_profiler_init_dtracy(const char *description)
{
    /* Static, so that the user's options and the tracer's add up, and no probe fires twice. */
    static MonoProfiler profiler = {.names.cache.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!profiler.handle && !start(&profiler))
        return;
    for (const char *word = strchrnul(description, ':'); *word++;) {
        size_t length = strcspn(word, ",");
        turn_on_named(&profiler, word, length);
        word += length;
    }
}
