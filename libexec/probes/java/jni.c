/* The native methods of dtracy.probes.Library, where they are described. */
#include "libexec/probes/probes.h"

#include <errno.h>
#include <jni.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE(type, name, ...)                               \
    JNIEXPORT type JNICALL Java_dtracy_probes_Library_##name( \
        __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass class, __VA_ARGS__)

static const char *const TYPE_NAMES[] = {
#define X(constant, name, size, passed) name,
    DTRACY_TYPES(X)
#undef X
};

static enum dtracy_type type_named(const char *name)
{
    size_t type = 0;
    while (type < sizeof TYPE_NAMES / sizeof *TYPE_NAMES && strcmp(TYPE_NAMES[type], name) != 0)
        type++;
    return (enum dtracy_type)type;
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

static void *address(jlong value)
{
    return (void *)(intptr_t)value;
}

NATIVE(jlong, create, jbyteArray names)
{
    char *name = (char *)(*env)->GetByteArrayElements(env, names, NULL);
    if (!name)
        return 0;
    struct dtracy_provider *provider = dtracy_provider_new(name, after(name));
    (*env)->ReleaseByteArrayElements(env, names, (jbyte *)name, JNI_ABORT);
    return (intptr_t)provider;
}

NATIVE(jlong, add, jlong provider, jbyteArray names, jint count)
{
    char *function = (char *)(*env)->GetByteArrayElements(env, names, NULL);
    if (!function)
        return 0;
    /* The library refuses a greater count before it looks at the arguments. */
    struct dtracy_argument arguments[DTRACY_MAX_ARGUMENTS];
    const char *name = after(function), *rest = after(name);
    for (jint at = 0; at < count && at < DTRACY_MAX_ARGUMENTS; at++, rest = after(after(rest)))
        arguments[at] = (struct dtracy_argument){*rest ? rest : NULL, type_named(after(rest))};
    struct dtracy_probe *probe =
        dtracy_provider_add(address(provider), function, name, arguments, (size_t)count);
    (*env)->ReleaseByteArrayElements(env, names, (jbyte *)function, JNI_ABORT);
    return (intptr_t)probe;
}

NATIVE(jbyteArray, load, jlong provider)
{
    if (dtracy_provider_load(address(provider)) || errno != EINVAL)
        return NULL;
    const char *fault = dtracy_provider_error(address(provider));
    jbyteArray bytes = (*env)->NewByteArray(env, (jsize)strlen(fault));
    if (bytes)
        (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)strlen(fault), (const jbyte *)fault);
    return bytes;
}

NATIVE(jobject, semaphore, jlong probe)
{
    const struct dtracy_probe *made = address(probe);
    return (*env)->NewDirectByteBuffer(env, (void *)made->semaphore, sizeof *made->semaphore);
}

/* The text is copied, and not pinned: a debugger may keep the thread at the probe for long. */
NATIVE(void, fire, jlong probe, jlongArray values, jint string_mask, jbyteArray text)
{
    uint64_t words[DTRACY_MAX_ARGUMENTS];
    jsize count = (*env)->GetArrayLength(env, values);
    (*env)->GetLongArrayRegion(env, values, 0, count, (jlong *)words);
    jbyte *bytes = text ? (*env)->GetByteArrayElements(env, text, NULL) : NULL;
    if (text && !bytes)
        return;
    for (jsize at = 0; at < count; at++)
        words[at] += (uint32_t)string_mask >> at & 1 ? (uintptr_t)bytes : 0;
    dtracy_probe_fire_words(address(probe), words);
    if (bytes)
        (*env)->ReleaseByteArrayElements(env, text, bytes, JNI_ABORT);
}

NATIVE(void, unload, jlong provider)
{
    dtracy_provider_unload(address(provider));
}

NATIVE(void, free, jlong provider)
{
    dtracy_provider_free(address(provider));
}
