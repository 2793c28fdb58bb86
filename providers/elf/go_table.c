#include "providers/elf/go_table.h"

#include "lang/support/text.h"

#define MAGIC_OF_1_18 0xfffffff0U
#define MAGIC_OF_1_20 0xfffffff1U

/* Offsets in the runtime's pcHeader, functab and _func. */
enum {
    HEADER_FUNCTION_COUNT = 8,
    HEADER_TEXT_START = 24,
    HEADER_NAMES = 32,
    HEADER_VALUE_TABLES = 56,
    HEADER_FUNCTIONS = 64,
    INDEX_ROW_SIZE = 8,
    INDEX_DETAILS = 4,
    FUNCTION_NAME = 4,
    FUNCTION_FRAME_SIZES = 16,
    FUNCTION_FLAGS_OF_1_18 = 37,
    FUNCTION_FLAGS_OF_1_20 = 41,
};

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    FLAG_ASSEMBLY = 4,
    LONGEST_NAME = 4096,
    LONGEST_SUFFIXED_NAME = 200,
};

static struct cursor from(const struct go_table *table, uint64_t offset)
{
    struct cursor cursor = table->whole;
    take_bytes(&cursor, offset);
    return cursor;
}

static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t size)
{
    struct cursor cursor = from(table, offset);
    return take_number(&cursor, size);
}

bool go_table_open(const struct object *object, struct go_table *table)
{
    Elf64_Shdr header;
    if (!object_section(object, ".gopclntab", &header) &&
        !object_section(object, ".data.rel.ro.gopclntab", &header))
        return false;
    const uint8_t *bytes = object_bytes(object, header.sh_addr, header.sh_size);
    if (!bytes)
        return false;
    table->whole = (struct cursor){bytes, bytes + header.sh_size, false};
    uint64_t magic = number_at(table, 0, 4);
    table->flags_place = magic == MAGIC_OF_1_18 ? FUNCTION_FLAGS_OF_1_18 : FUNCTION_FLAGS_OF_1_20;
    table->function_count =
        LESSER(number_at(table, HEADER_FUNCTION_COUNT, 8), header.sh_size / INDEX_ROW_SIZE);
    table->names = number_at(table, HEADER_NAMES, 8);
    table->value_tables = number_at(table, HEADER_VALUE_TABLES, 8);
    table->functions = number_at(table, HEADER_FUNCTIONS, 8);
    /* It may be left for the loader to fill in. */
    table->text_start = number_at(table, HEADER_TEXT_START, 8);
    if (!table->text_start && object_section(object, ".text", &header))
        table->text_start = header.sh_addr;
    return magic == MAGIC_OF_1_18 || magic == MAGIC_OF_1_20;
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text_start + number_at(table, table->functions + index * INDEX_ROW_SIZE, 4);
}

struct go_function go_function_numbered(const struct go_table *table, uint64_t index)
{
    uint64_t details =
        table->functions +
        number_at(table, table->functions + index * INDEX_ROW_SIZE + INDEX_DETAILS, 4);
    uint64_t flags = number_at(table, details + table->flags_place, 1);
    uint64_t sizes = number_at(table, details + FUNCTION_FRAME_SIZES, 4);
    struct cursor name = from(table, table->names + number_at(table, details + FUNCTION_NAME, 4));
    bool has_name = memchr(name.at, '\0', (size_t)LESSER(name.end - name.at, LONGEST_NAME));
    return (struct go_function){.start = start_of(table, index),
                                .end = start_of(table, index + 1),
                                .name = has_name ? (const char *)name.at : NULL,
                                .is_outermost = flags & FLAG_TOP_FRAME,
                                .changes_stack = flags & FLAG_WRITES_SP,
                                .is_assembly = flags & FLAG_ASSEMBLY,
                                .frame_sizes =
                                    from(table, sizes ? table->value_tables + sizes : UINT64_MAX)};
}

uint64_t go_text_size(const struct go_table *table)
{
    return start_of(table, table->function_count) - table->text_start;
}

/* Only in these packages may assembly take its arguments in registers. */
static bool is_of_runtime(const char *name)
{
    static const char *const packages[] = {"runtime.", "runtime/", "reflect.", "internal/bytealg."};
    for (size_t at = 0; at < COUNT_OF(packages); at++)
        if (starts_with(name, packages[at]))
            return true;
    return !strchr(name, '.');
}

/*
 * The table leaves out the ".abi0" that marks a function with its arguments on the stack, and that
 * tells it from its wrapper. Of two namesakes, it is the one in assembly, or else the later.
 * The instances of a generic function are namesakes too, but no wrappers.
 */
static void mark_stack_convention(const struct go_table *table, struct arena *arena,
                                  struct symbol *symbols)
{
    struct table by_name = {0};
    for (uint64_t index = 0; index < table->function_count; index++) {
        struct symbol *symbol = &symbols[index];
        const char *name = symbol->name;
        if (strlen(name) > LONGEST_SUFFIXED_NAME || strchr(name, '['))
            continue;
        struct symbol *earlier = table_get_name(&by_name, name), *marked = NULL;
        if (earlier)
            marked = go_function_numbered(table, earlier - symbols).is_assembly ? earlier : symbol;
        else if (go_function_numbered(table, index).is_assembly && !is_of_runtime(name))
            marked = symbol;
        if (marked)
            marked->name = arena_printf(arena, "%s.abi0", name);
        table_put_name(&by_name, name, symbol);
    }
    table_free(&by_name);
}

void go_add_symbols(const struct go_table *table, struct arena *arena, symbol_list *symbols)
{
    size_t first = symbols->count, names_size = 0;
    for (uint64_t index = 0; index < table->function_count; index++) {
        struct go_function function = go_function_numbered(table, index);
        /* Damaged names may overlap, and add up to far more than the table. */
        names_size += function.name ? strlen(function.name) : 0;
        if (!function.name || function.end < function.start ||
            names_size > (size_t)(table->whole.end - table->whole.at)) {
            symbols->count = first;
            return;
        }
        VECTOR_PUSH(symbols, (struct symbol){.name = function.name,
                                             .address = function.start,
                                             .size = function.end - function.start,
                                             .is_function = true,
                                             .is_global = true});
    }
    if (table->function_count)
        mark_stack_convention(table, arena, symbols->items + first);
}
