#include "libexec/mono/corlib.h"

#include "libexec/mono/names.h"

#include <mono/metadata/attrdefs.h>
#include <mono/metadata/metadata.h>
#include <mono/metadata/row-indexes.h>
#include <mono/metadata/tokentype.h>
#include <string.h>

static bool has_intrinsics(const struct filter_type *type)
{
    static const char *const names[] = {
        "Array",          "Assembly", "BitConverter",   "Debugger", "Enum",     "Environment",
        "Interlocked",    "Marshal",  "JitHelpers",     "Math",     "MathF",    "MethodBase",
        "Monitor",        "Object",   "ReadOnlySpan`1", "Span`1",   "String",   "Thread",
        "RuntimeHelpers", "Type",     "Unsafe",         "Vector",   "Volatile", "Vector`1",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(names[i], type->short_name) == 0)
            return true;
    return false;
}

static const char *string_at(MonoImage *image, const MonoTableInfo *table, int row, unsigned column)
{
    return mono_metadata_string_heap(image, mono_metadata_decode_row_col(table, row, column));
}

/* Rows count from 0 here, and from 1 in tokens and lists. */
static void spell_row(struct spelling *spelling, MonoImage *image, int row)
{
    const MonoTableInfo *types = mono_image_get_table_info(image, MONO_TABLE_TYPEDEF);
    const char *name = string_at(image, types, row, MONO_TYPEDEF_NAME);
    uint32_t outer = mono_metadata_nested_in_typedef(image, row + 1);
    if (!outer) {
        spelling_start(spelling, string_at(image, types, row, MONO_TYPEDEF_NAMESPACE), name);
        return;
    }
    spell_row(spelling, image, (int)mono_metadata_token_index(outer) - 1);
    spelling_nest(spelling, name);
}

static int first_method(MonoImage *image, int row)
{
    const MonoTableInfo *types = mono_image_get_table_info(image, MONO_TABLE_TYPEDEF);
    if (row == mono_table_info_get_rows(types))
        return mono_image_get_table_rows(image, MONO_TABLE_METHOD);
    return (int)mono_metadata_decode_row_col(types, row, MONO_TYPEDEF_METHOD_LIST) - 1;
}

static bool selects_in_type(MonoImage *image, int row, const struct filter_type *type,
                            const struct filter *filter)
{
    const MonoTableInfo *methods = mono_image_get_table_info(image, MONO_TABLE_METHOD);
    struct filter_method method = {.assembly = mono_image_get_name(image), .type = *type};
    for (int at = first_method(image, row), end = first_method(image, row + 1); at < end; at++) {
        method.name = string_at(image, methods, at, MONO_METHOD_NAME);
        method.is_wrapper = (mono_metadata_decode_row_col(methods, at, MONO_METHOD_IMPLFLAGS) &
                             MONO_METHOD_IMPL_ATTR_INTERNAL_CALL) ||
                            (mono_metadata_decode_row_col(methods, at, MONO_METHOD_FLAGS) &
                             MONO_METHOD_ATTR_PINVOKE_IMPL);
        if (filter_selects_method(filter, &method))
            return true;
    }
    return false;
}

enum corlib_share corlib_selected(MonoImage *image, const struct filter *filter)
{
    enum corlib_share share = CORLIB_NOTHING;
    for (int row = 0; row < mono_image_get_table_rows(image, MONO_TABLE_TYPEDEF); row++) {
        struct spelling spelling;
        spell_row(&spelling, image, row);
        if (!selects_in_type(image, row, &spelling.type, filter))
            continue;
        if (has_intrinsics(&spelling.type))
            return CORLIB_INTRINSICS;
        share = CORLIB_METHODS;
    }
    return share;
}
