/* What the files that implement prototype.h share. */
#pragma once

#include "lang/support/table.h"
#include "providers/dwarf/prototype.h"

#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>

enum {
    DEEPEST_NESTING = 64
};

/* Names an entry in either file. 0 is none. */
typedef uint64_t entry_id;

/* The attributes that matter here. Those that are absent are 0. */
struct entry {
    entry_id id;
    uint16_t tag;
    const char *name, *producer;
    entry_id type;
    entry_id origin; /* which holds what this entry leaves out */
    uint64_t byte_size, alignment, encoding, language, calling_convention;
    uint64_t bit_position, bit_size; /* of a member */
    uint64_t count;                  /* of a subrange */
    int64_t value;
    bool has_value, has_code, has_frame_base_at_call;
    bool is_declaration, is_artificial, is_virtual, is_defaulted, is_deleted, is_vector, is_result;
};

typedef VECTOR(struct entry) entry_list;

struct address_range {
    uint64_t start, end;
    size_t unit;
};

typedef VECTOR(struct address_range) range_list;

struct unit {
    entry_id id;
    uint64_t base_address;
    enum {
        INDEXED_NOT,
        INDEXED_TOP,
        INDEXED_WHOLE,
    } indexed;
};

struct dwarf_file {
    Elf *elf;
    Dwarf_Debug debug;
};

struct debug_info {
    struct arena *arena;
    struct dwarf_file files[2]; /* the second is the supplement that dwz makes */
    VECTOR(struct unit) units;
    range_list ranges;           /* of the units, in order */
    struct table functions;      /* of the indexed units: from an address to an entry_id */
    struct table types;          /* by entry_id */
    struct table definitions;    /* of structs, by name: an entry_id */
    struct table searched_units; /* for definitions */
    size_t next_to_search;
    unsigned nesting; /* of the types being read */
};

/* NULL if there is none. The caller frees it with dwarf_dealloc_die(). */
Dwarf_Die entry_open(struct debug_info *info, entry_id id);
/* `relative` is any entry of the same file. */
entry_id entry_id_of(Dwarf_Die die, entry_id relative);
bool entry_read(struct debug_info *info, entry_id id, struct entry *entry);
/* The caller frees the list. */
entry_list entry_children(struct debug_info *info, entry_id id);

/* Lists the units, reading only the first entry of each. */
void units_list(struct debug_info *info);
/* The function that starts at the address, and its unit. */
entry_id units_find_function(struct debug_info *info, uint64_t address, entry_id *unit);
/* The definition of a struct that some unit only declares. */
entry_id units_find_definition(struct debug_info *info, const char *name);

/* Void for none, and for one that cannot be read. */
const struct type *types_get(struct debug_info *info, entry_id id);
bool types_is_immovable(const struct type *type);

/* Sets the pieces. Returns whether the parameter has one home in the frame, as without -O. */
bool locate_parameter(struct debug_info *info, const struct entry *function,
                      const struct entry *entry, uint64_t address, struct parameter *parameter);
