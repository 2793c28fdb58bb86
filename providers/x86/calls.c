#include "providers/x86/calls.h"

#include <string.h>
#include <sys/syscall.h>

enum {
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5,
    /* Programs that only start others are far smaller. */
    LARGEST_LAUNCHER = 4 << 20,
};

static const uint8_t *read_text(const struct object *object, uint64_t most, Elf64_Shdr *text)
{
    return object_section(object, ".text", text) && text->sh_size <= most
               ? object_bytes(object, text->sh_addr, text->sh_size)
               : NULL;
}

/* Without decoding: the five bytes that make such a call at an address do not occur by chance. */
address_list direct_calls_to(const struct object *object, uint64_t target)
{
    address_list calls = {0};
    Elf64_Shdr text = {0};
    const uint8_t *code = read_text(object, UINT64_MAX, &text);
    for (uint64_t at = 0; code && at + CALL_SIZE <= text.sh_size; at++) {
        int32_t distance = 0;
        memcpy(&distance, code + at + 1, sizeof distance);
        if (code[at] == CALL_OPCODE && text.sh_addr + at + CALL_SIZE + (uint64_t)distance == target)
            VECTOR_PUSH(&calls, text.sh_addr + at);
    }
    return calls;
}

address_list execve_calls(const struct object *object)
{
    static const uint8_t call[] = {0xb8, SYS_execve, 0, 0, 0, 0x0f, 0x05}; /* mov eax; syscall */
    address_list calls = {0};
    Elf64_Shdr text = {0};
    const uint8_t *code = read_text(object, LARGEST_LAUNCHER, &text);
    for (const uint8_t *at = code;
         at && (at = memmem(at, text.sh_size - (size_t)(at - code), call, sizeof call)); at++)
        VECTOR_PUSH(&calls, text.sh_addr + (uint64_t)(at - code));
    return calls;
}
