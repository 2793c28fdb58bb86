#include "runtime/symbols/linkage.h"

#include <string.h>

enum {
    USUAL_STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
    JUMP_SIZE = 6,
};

static Elf_Data *named_data(const struct object *object, const char *name)
{
    Elf_Scn *section = object_section(object, name, &(Elf64_Shdr){0});
    return section ? object_section_data(object, section) : NULL;
}

/* The address of the pointer that the stub jumps through, or 0. */
static uint64_t find_slot(const struct object *object, uint64_t address, uint64_t *stub_start)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        Elf64_Shdr header;
        if (!object_section(object, sections[i], &header) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        uint64_t size = header.sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : USUAL_STUB_SIZE;
        *stub_start = address - (address - header.sh_addr) % size;
        const uint8_t *stub = object_bytes(object, *stub_start, size);
        const uint8_t *jump = stub ? memmem(stub, size - sizeof(int32_t), "\xff\x25", 2) : NULL;
        if (!jump)
            return 0;
        int32_t distance = 0;
        memcpy(&distance, jump + 2, sizeof distance);
        return *stub_start + (uint64_t)(jump - stub) + JUMP_SIZE + (uint64_t)distance;
    }
    return 0;
}

static const char *dynamic_name(const struct object *object, uint64_t index)
{
    const Elf_Data *symbols = named_data(object, ".dynsym"), *names = named_data(object, ".dynstr");
    Elf64_Sym symbol;
    if (!symbols || !names || index >= symbols->d_size / sizeof symbol)
        return NULL;
    memcpy(&symbol, (const char *)symbols->d_buf + index * sizeof symbol, sizeof symbol);
    if (symbol.st_name >= names->d_size)
        return NULL;
    const char *name = (const char *)names->d_buf + symbol.st_name;
    return memchr(name, '\0', names->d_size - symbol.st_name) && *name ? name : NULL;
}

const char *linkage_target(const struct object *object, uint64_t address, uint64_t *stub_start)
{
    static const char *const sections[] = {".rela.plt", ".rela.dyn"};
    uint64_t slot = find_slot(object, address, stub_start);
    for (size_t i = 0; slot && i < COUNT_OF(sections); i++) {
        const Elf_Data *data = named_data(object, sections[i]);
        Elf64_Rela relocation;
        for (size_t at = 0; data && at + sizeof relocation <= data->d_size;
             at += sizeof relocation) {
            memcpy(&relocation, (const char *)data->d_buf + at, sizeof relocation);
            if (relocation.r_offset != slot)
                continue;
            if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_IRELATIVE)
                return dynamic_name(object, ELF64_R_SYM(relocation.r_info));
            const struct symbol *resolver = object_symbol_at(object, (uint64_t)relocation.r_addend);
            return resolver ? resolver->name : NULL;
        }
    }
    return NULL;
}
