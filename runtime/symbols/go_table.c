#include "runtime/symbols/go_table.h"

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
    LONGEST_NAME = 4096,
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
                                .frame_sizes =
                                    from(table, sizes ? table->value_tables + sizes : UINT64_MAX)};
}

struct go_function go_function_at(const struct go_table *table, uint64_t address)
{
    uint64_t after = 0;
    for (uint64_t end = table->function_count; after < end;) {
        uint64_t middle = after + (end - after) / 2;
        if (start_of(table, middle) <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after && address < start_of(table, after) ? go_function_numbered(table, after - 1)
                                                     : (struct go_function){0};
}
