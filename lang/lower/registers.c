/*
 * Jumps only go forwards, so a register is live at most from its first mention to its last. Those
 * whose spans do not overlap become one, and the most used get the lowest numbers.
 */
#include "lang/lower/lower.h"

struct span {
    size_t last_use; /* 0 if it is never read; the first instruction reads nothing */
    size_t slot;     /* counted from 1; 0 until it has one */
};

struct slot {
    size_t uses;
    int64_t number;
};

struct allocation {
    struct arena *arena;
    struct span *spans;
    struct slot *slots; /* with room for one for each register */
    size_t slot_count;
    VECTOR(size_t) free_slots;
    size_t position;
};

static void each_input(struct instruction *instruction, struct allocation *allocation,
                       void (*visit)(struct allocation *, struct operand *))
{
    if (instruction->b.kind == OPERAND_REGISTER)
        visit(allocation, &instruction->b);
    VECTOR_EACH (operand, &instruction->list) {
        if (operand->kind == OPERAND_REGISTER)
            visit(allocation, operand);
    }
    if (instruction->a.kind == OPERAND_REGISTER)
        visit(allocation, &instruction->a);
}

static void note_use(struct allocation *allocation, struct operand *operand)
{
    struct span *span = &allocation->spans[operand->value];
    span->last_use = GREATER(span->last_use, allocation->position);
}

/* Takes the slot freed last, so that a result replaces its first operand. */
static void occupy(struct allocation *allocation, struct operand *operand)
{
    struct span *span = &allocation->spans[operand->value];
    if (!span->slot && allocation->free_slots.count) {
        span->slot = allocation->free_slots.items[--allocation->free_slots.count];
    } else if (!span->slot) {
        span->slot = ++allocation->slot_count;
    }
    allocation->slots[span->slot - 1].uses++;
}

static void read_input(struct allocation *allocation, struct operand *operand)
{
    struct span *span = &allocation->spans[operand->value];
    occupy(allocation, operand);
    if (span->last_use == allocation->position) {
        span->last_use = SIZE_MAX;
        VECTOR_PUSH_IN(allocation->arena, &allocation->free_slots, span->slot);
    }
}

static void renumber(struct allocation *allocation, struct operand *operand)
{
    operand->value = allocation->slots[allocation->spans[operand->value].slot - 1].number;
}

static int by_falling_use(const void *a, const void *b)
{
    const struct slot *first = *(struct slot *const *)a;
    const struct slot *second = *(struct slot *const *)b;
    if (first->uses != second->uses)
        return first->uses > second->uses ? -1 : 1;
    return first < second ? -1 : 1;
}

static void rank_slots(struct allocation *allocation)
{
    size_t count = allocation->slot_count;
    struct slot **ranking = ARENA_ARRAY(allocation->arena, struct slot *, count);
    for (size_t i = 0; i < count; i++)
        ranking[i] = &allocation->slots[i];
    qsort((void *)ranking, count, sizeof(struct slot *), by_falling_use);
    for (size_t i = 0; i < count; i++)
        ranking[i]->number = (int64_t)i;
}

static bool only_computes(const struct instruction *instruction)
{
    enum opcode opcode = instruction->opcode;
    if (opcode == OP_DIV || opcode == OP_REM)
        return false;
    return opcode <= OP_SWAP || opcode == OP_LOAD || opcode == OP_POINTER || opcode == OP_GET ||
           opcode == OP_CONTEXT;
}

/* Finds each register's last use, and drops results and instructions that nothing uses. */
static void find_spans(struct lowering *lowering, struct allocation *allocation, bool *is_dead)
{
    for (size_t i = lowering->instructions.count; i-- > 0;) {
        struct instruction *instruction = &lowering->instructions.items[i];
        if (instruction->result.kind == OPERAND_REGISTER &&
            !allocation->spans[instruction->result.value].last_use) {
            instruction->result = NO_OPERAND;
            is_dead[i] = only_computes(instruction);
        }
        allocation->position = i;
        if (!is_dead[i])
            each_input(instruction, allocation, note_use);
    }
}

void allocate_registers(struct lowering *lowering)
{
    struct allocation allocation = {
        .arena = lowering->arena,
        .slots = ARENA_ARRAY(lowering->arena, struct slot, lowering->code->register_count),
        .spans = ARENA_ARRAY(lowering->arena, struct span, lowering->code->register_count),
    };
    bool *is_dead = ARENA_ARRAY(lowering->arena, bool, lowering->instructions.count);
    find_spans(lowering, &allocation, is_dead);
    size_t kept = 0;
    for (size_t i = 0; i < lowering->instructions.count; i++) {
        struct instruction *instruction = &lowering->instructions.items[i];
        if (is_dead[i])
            continue;
        allocation.position = i;
        each_input(instruction, &allocation, read_input);
        if (instruction->result.kind == OPERAND_REGISTER)
            occupy(&allocation, &instruction->result);
        lowering->instructions.items[kept++] = *instruction;
    }
    lowering->instructions.count = kept;
    rank_slots(&allocation);
    VECTOR_EACH (instruction, &lowering->instructions) {
        each_input(instruction, &allocation, renumber);
        if (instruction->result.kind == OPERAND_REGISTER)
            renumber(&allocation, &instruction->result);
    }
    lowering->code->register_count = (uint32_t)allocation.slot_count;
}
