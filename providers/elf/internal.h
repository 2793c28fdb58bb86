/* What the files that implement object.h share. */
#pragma once

#include "lang/support/table.h"
#include "providers/object.h"

#include <pthread.h>

struct object {
    struct {
        uint64_t device, inode, size;
    } identity;
    struct object_cache *cache;
    int fd;
    int root; /* of the process that it was first seen in, or AT_FDCWD if that is ours */
    Elf *elf;
    const char *path, *name, *interpreter;
    VECTOR(Elf64_Phdr) segments;

    pthread_mutex_t lock; /* guards the rest, which is read on first use */
    struct arena arena;
    uint8_t *image; /* room for the whole file */
    bool *has_chunk;
    bool has_symbols, has_debug_file;
    symbol_list symbols;
    struct table symbols_by_name;
    const struct object *debug_file;
};

/* Gives the right to fill in what is read on first use. The holder may lock again. */
struct object *object_lock(const struct object *object);
void object_unlock(struct object *object);

/* Takes over the descriptor. `pid` is 0 for a file of our own. */
struct object *object_adopt(struct object_cache *cache, int fd, pid_t pid, const char *shown_path,
                            struct error *error);

/* The whole of a section, or NULL. */
Elf_Data *section_data(Elf_Scn *section);
