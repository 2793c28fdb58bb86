#include "providers/x86/calls.h"

#include <string.h>

enum {
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5,
};

/* Without decoding: the five bytes that make such a call at an address do not occur by chance. */
address_list direct_calls_to(const struct object *object, uint64_t target)
{
    address_list calls = {0};
    Elf64_Shdr text = {0};
    const uint8_t *code = object_section(object, ".text", &text)
                              ? object_bytes(object, text.sh_addr, text.sh_size)
                              : NULL;
    for (uint64_t at = 0; code && at + CALL_SIZE <= text.sh_size; at++) {
        int32_t distance = 0;
        memcpy(&distance, code + at + 1, sizeof distance);
        if (code[at] == CALL_OPCODE && text.sh_addr + at + CALL_SIZE + (uint64_t)distance == target)
            VECTOR_PUSH(&calls, text.sh_addr + at);
    }
    return calls;
}
