/* What every harness uses. `run` starts each in a folder that has seeds/ and perhaps hosts/. */
#pragma once

#include "lang/support/arena.h"
#include "tests/support/check.h"

#include <stdint.h>

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Has a block of its own, so that ASan sees a read past its end. The caller frees it. */
static inline char *text_of(const uint8_t *bytes, size_t size)
{
    return allocated(strndup((const char *)bytes, size));
}

static inline FILE *create_seed(size_t number)
{
    char path[32];
    snprintf(path, sizeof path, "seeds/%zu", number);
    FILE *file = fopen(path, "we");
    CHECK_THAT(file, "cannot create %s", path);
    return file;
}
