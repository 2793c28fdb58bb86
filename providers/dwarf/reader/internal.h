/* What the files that run in the reader's process share. */
#pragma once

#include "providers/dwarf/reader/reader.h"

#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>

struct reading {
    Dwarf_Debug files[2]; /* the second is the supplement that dwz makes */
    /* The answer being made. */
    size_t count;
    VECTOR(char) items, names;
};

bool reading_open(struct reading *reading, int fd, int supplement_fd);
void reading_add(struct reading *reading, const void *item, size_t size);

/* NULL if there is none. The caller frees it with dwarf_dealloc_die(). */
Dwarf_Die entry_open(struct reading *reading, entry_id id);
/* `relative` is any entry of the same file. */
entry_id entry_id_of(Dwarf_Die die, entry_id relative);

void answer_units(struct reading *reading);
/* These are about `die`, which is the question's entry. */
void answer_ranges(struct reading *reading, Dwarf_Die die, const struct question *question);
void answer_entry(struct reading *reading, Dwarf_Die die, const struct question *question);
void answer_children(struct reading *reading, Dwarf_Die die, const struct question *question);
void answer_location(struct reading *reading, Dwarf_Die die, const struct question *question);
