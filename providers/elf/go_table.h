/* The table of functions that Go's runtime uses, which stripping leaves. From Go 1.18 on. */
#pragma once

#include "providers/elf/cursor.h"
#include "providers/object.h"

struct go_table {
    struct cursor whole;
    uint64_t function_count;
    uint64_t text_start;
    uint64_t names, value_tables, functions; /* offsets */
    size_t flags_place;
};

struct go_function {
    uint64_t start, end;
    const char *name; /* NULL if it is damaged */
    bool is_outermost, changes_stack, is_assembly;
    /* Pairs of numbers: how the frame's size changes (from -1, sign in the lowest bit), and for how
     * long. */
    struct cursor frame_sizes;
};

bool go_table_open(const struct object *object, struct go_table *table);
/* They are in the order of their addresses. */
struct go_function go_function_numbered(const struct go_table *table, uint64_t index);
/* From the start of the first function to the end of the last. */
uint64_t go_text_size(const struct go_table *table);
/* Adds the functions, named as in a symbol table. The names may go in the arena. */
void go_add_symbols(const struct go_table *table, struct arena *arena, symbol_list *symbols);
