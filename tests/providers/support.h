/* What the C tests of providers share. */
#pragma once

#include "providers/catalog.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <unistd.h>

static inline struct module own_module(struct object_cache *cache)
{
    struct error error;
    const struct object *object = object_open(cache, "/proc/self/exe", "/bin/self", &error);
    CHECK_THAT(object, "%s", error.message);
    return (struct module){getpid(), object, true};
}

/* Changes, drops or repeats a character, or cuts the text short. There is room for one more. */
static inline void mutate_text(struct random *random, char *text, const char *alphabet)
{
    size_t length = strlen(text);
    if (!length)
        return;
    size_t at = random_below(random, length);
    switch (random_below(random, 4)) {
    case 0:
        text[at] = alphabet[random_below(random, strlen(alphabet))];
        break;
    case 1:
        memmove(text + at, text + at + 1, length - at);
        break;
    case 2:
        memmove(text + at + 1, text + at, length - at + 1);
        break;
    default:
        text[at] = '\0';
    }
}
