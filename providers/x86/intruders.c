/*
 * Finds the jumps into a function from other code. Decoding a whole object would take too long, so
 * this looks for bytes that could be such a jump, and decodes only around those.
 */
#include "providers/x86/flow.h"

#include <string.h>

enum {
    STRETCH = 256,
    SHORT_JUMP_SIZE = 2,
    LONGEST_JUMP = 6,
    MOST_SUSPECTS = 256,
    FURTHEST_DECODING = 1 << 16,

    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_ESCAPE = 0x0f,
};

static void index_far_jumps(struct code_map *map, const uint8_t *text, uint8_t opcode)
{
    const uint8_t *end = text + map->text.size - LESSER(map->text.size, LONGEST_JUMP - 1);
    for (const uint8_t *at = text; (at = memchr(at, opcode, (size_t)(end - at))); at++) {
        if (opcode == OPCODE_ESCAPE && at[1] >> 4 != 0x8)
            continue;
        const uint8_t *operand = at + (opcode == OPCODE_ESCAPE ? 2 : 1);
        int32_t offset;
        memcpy(&offset, operand, sizeof offset);
        uint64_t target = (uint64_t)(operand + sizeof offset - text + offset);
        if (target >= map->text.size)
            continue;
        uint32_t *first = &map->first_far_jumps[target / STRETCH];
        VECTOR_PUSH(&map->far_jumps, (struct far_jump){at - text, target, *first});
        *first = map->far_jumps.count;
    }
}

static void load_far_jumps(struct code_map *map)
{
    Elf64_Shdr header;
    const uint8_t *text = NULL;
    if (object_section(map->object, ".text", &header) && header.sh_size <= UINT32_MAX)
        text = object_bytes(map->object, header.sh_addr, header.sh_size);
    if (text)
        map->text = (struct extent){header.sh_addr, header.sh_size};
    map->first_far_jumps = allocated(calloc(map->text.size / STRETCH + 1, sizeof(uint32_t)));
    if (text) {
        index_far_jumps(map, text, OPCODE_JUMP);
        index_far_jumps(map, text, OPCODE_ESCAPE);
    }
}

/* Decodes from the start of the function around `source`. False if that cannot be done. */
static bool decode_around(struct code_map *map, uint64_t source, struct decoded *is)
{
    struct extent around = code_map_extent(map, source);
    const uint8_t *bytes = around.size && source - around.start < FURTHEST_DECODING
                               ? object_bytes(map->object, around.start, around.size)
                               : NULL;
    for (uint64_t at = 0; bytes && around.start + at <= source; at += is->length)
        if (!instruction_decode(bytes + at, around.size - at, around.start + at, is))
            return false;
    return bytes;
}

static void examine(const struct flow_graph *graph, uint64_t source, uint64_t target,
                    decoded_list *found)
{
    if (flow_part_at(graph, source) || target == graph->parts[0].extent.start ||
        !flow_node_at(graph, target))
        return;
    struct decoded is = {0};
    if (found->count >= MOST_SUSPECTS || !decode_around(graph->map, source, &is))
        VECTOR_PUSH(found, (struct decoded){.address = source, .target = target});
    else if (flow_jumps(&is) && is.target == target)
        VECTOR_PUSH(found, is);
}

static void examine_short_jumps(const struct flow_graph *graph, uint64_t first, decoded_list *found)
{
    const struct object *object = graph->map->object;
    uint64_t end = first + INT8_MAX + SHORT_JUMP_SIZE;
    while (first < end && !object_is_code(object, first))
        first++;
    while (first < end && !object_is_code(object, end - 1))
        end--;
    const uint8_t *bytes = object_bytes(object, first, end - first);
    for (size_t at = 0; bytes && at + SHORT_JUMP_SIZE <= end - first; at++)
        if (bytes[at] == OPCODE_SHORT_JUMP || bytes[at] >> 4 == 0x7)
            examine(graph, first + at, first + at + SHORT_JUMP_SIZE + (int8_t)bytes[at + 1], found);
}

decoded_list flow_intruders(const struct flow_graph *graph)
{
    struct code_map *map = graph->map;
    struct extent function = graph->parts[0].extent;
    decoded_list found = {0};
    examine_short_jumps(graph, function.start - INT8_MAX - 1, &found);
    examine_short_jumps(graph, function.start + function.size, &found);

    if (!map->first_far_jumps)
        load_far_jumps(map);
    uint64_t start = function.start - map->text.start;
    uint64_t end = start < map->text.size ? LESSER(start + function.size, map->text.size) : 0;
    for (uint64_t stretch = start / STRETCH; stretch * STRETCH < end; stretch++) {
        for (uint32_t link = map->first_far_jumps[stretch]; link;) {
            const struct far_jump *jump = &map->far_jumps.items[link - 1];
            examine(graph, map->text.start + jump->source, map->text.start + jump->target, &found);
            link = jump->next;
        }
    }
    return found;
}
