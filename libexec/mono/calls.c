#include "libexec/mono/calls.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256,
};

struct calls {
    size_t depth, capacity;
    uint32_t methods[];
};

static pthread_key_t key;

bool calls_init(void)
{
    return pthread_key_create(&key, free) == 0;
}

static struct calls *grow(struct calls *calls)
{
    size_t depth = calls ? calls->depth : 0, capacity = calls ? 2 * depth : FIRST_CAPACITY;
    calls = realloc(calls, sizeof *calls + capacity * sizeof *calls->methods);
    if (!calls)
        return NULL;
    *calls = (struct calls){depth, capacity};
    /* Only a thread's first value can fail to be set. */
    if (pthread_setspecific(key, calls) == 0)
        return calls;
    free(calls);
    return NULL;
}

bool calls_enter(uint32_t method)
{
    struct calls *calls = pthread_getspecific(key);
    if ((!calls || calls->depth == calls->capacity) && !(calls = grow(calls)))
        return false;
    calls->methods[calls->depth++] = method;
    return true;
}

bool calls_leave(uint32_t method, bool is_unwinding)
{
    struct calls *calls = pthread_getspecific(key);
    /* A method that returns was entered, so any calls above it have been cut short unseen. */
    for (size_t depth = calls ? calls->depth : 0; depth--;) {
        if (calls->methods[depth] == method) {
            calls->depth = depth;
            return true;
        }
        if (is_unwinding)
            break;
    }
    return false;
}
