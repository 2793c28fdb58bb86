/* What a filter selects in the core library, found from its metadata before any of it runs. */
#pragma once

#include "libexec/filter/filter.h"

#include <mono/metadata/image.h>

enum corlib_share {
    CORLIB_NOTHING,
    CORLIB_METHODS,
    CORLIB_INTRINSICS, /* also methods whose calls the JIT may replace with instructions */
};

enum corlib_share corlib_selected(MonoImage *image, const struct filter *filter);
