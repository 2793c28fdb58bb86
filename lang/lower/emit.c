#include "lang/lower/lower.h"
#include "lang/type_rules.h"

#include <string.h>

enum {
    SPARES_SEARCHED = 16
};

struct operand number(int64_t value)
{
    return (struct operand){.kind = OPERAND_NUMBER, .value = value};
}

struct operand reference(enum space space, int64_t offset)
{
    return (struct operand){OPERAND_REFERENCE, space, offset};
}

struct operand new_register(struct lowering *lowering)
{
    return (struct operand){.kind = OPERAND_REGISTER, .value = lowering->code->register_count++};
}

struct instruction *emit(struct lowering *lowering, enum opcode opcode, struct operand a,
                         struct operand b)
{
    struct instruction *instruction = &lowering->unreachable;
    if (lowering->is_reachable) {
        VECTOR_RESERVE_IN(lowering->arena, &lowering->instructions,
                          lowering->instructions.count + 1);
        instruction = &lowering->instructions.items[lowering->instructions.count++];
    }
    *instruction =
        (struct instruction){.opcode = opcode, .a = a, .b = b, .place = lowering->compiler->place};
    if (opcode == OP_JUMP || opcode == OP_FAULT || opcode == OP_LEAVE)
        lowering->is_reachable = false;
    return instruction;
}

struct instruction *emit_value(struct lowering *lowering, enum opcode opcode, struct operand a,
                               struct operand b)
{
    struct instruction *instruction = emit(lowering, opcode, a, b);
    instruction->result = new_register(lowering);
    return instruction;
}

static bool is_number(struct operand operand, int64_t value)
{
    return operand.kind == OPERAND_NUMBER && operand.value == value;
}

struct operand emit_binary(struct lowering *lowering, enum opcode opcode, bool is_signed,
                           struct operand a, struct operand b)
{
    bool commutes = opcode == OP_ADD || opcode == OP_MUL || (opcode >= OP_AND && opcode <= OP_XOR);
    if (commutes && a.kind == OPERAND_NUMBER) {
        struct operand constant = a;
        a = b;
        b = constant;
    }
    bool scales = opcode == OP_MUL || opcode == OP_DIV;
    if (opcode != OP_REM && is_number(b, scales ? 1 : opcode == OP_AND ? -1 : 0))
        return a;
    struct instruction *instruction = emit_value(lowering, opcode, a, b);
    instruction->is_signed =
        is_signed && (opcode == OP_DIV || opcode == OP_REM || opcode == OP_SHR);
    return instruction->result;
}

struct operand emit_narrow(struct lowering *lowering, struct operand a, const struct type *type)
{
    if (size_of(type) == 8)
        return a;
    if (a.kind == OPERAND_NUMBER)
        return number(narrowed(a.value, type));
    struct instruction *instruction = emit_value(lowering, OP_EXTEND, a, NO_OPERAND);
    instruction->size = (uint32_t)size_of(type);
    instruction->is_signed = is_signed(type);
    return instruction->result;
}

void emit_move(struct lowering *lowering, struct operand to, struct operand from)
{
    emit(lowering, OP_MOVE, from, NO_OPERAND)->result = to;
}

struct operand emit_load(struct lowering *lowering, struct operand from, uint32_t size)
{
    struct instruction *instruction = emit_value(lowering, OP_LOAD, from, NO_OPERAND);
    instruction->size = size;
    return instruction->result;
}

void emit_store(struct lowering *lowering, struct operand to, uint32_t size, struct operand value)
{
    emit(lowering, OP_STORE, to, value)->size = size;
}

void emit_fault(struct lowering *lowering, enum fault fault, struct operand about)
{
    emit(lowering, OP_FAULT, about, NO_OPERAND)->fault = fault;
}

void set_list(struct lowering *lowering, struct instruction *instruction,
              const struct operand *operands, size_t count)
{
    instruction->list.count = instruction->list.capacity = count;
    if (count)
        instruction->list.items =
            arena_copy(&lowering->compiler->arena, operands, count * sizeof *operands);
}

struct operand emit_call(struct lowering *lowering, enum routine routine,
                         const struct operand *arguments)
{
    const struct routine_info *info = routine_info(routine);
    struct instruction *instruction = emit_value(lowering, OP_CALL, NO_OPERAND, NO_OPERAND);
    instruction->routine = routine;
    set_list(lowering, instruction, arguments, info->parameter_count);
    lowering->allocates |= (info->traits & ROUTINE_ALLOCATES) != 0;
    return instruction->result;
}

uint32_t new_label(struct lowering *lowering)
{
    VECTOR_PUSH_IN(lowering->arena, &lowering->is_label_used, false);
    return lowering->code->label_count++;
}

void emit_label(struct lowering *lowering, uint32_t label)
{
    if (!lowering->is_label_used.items[label])
        return;
    struct instruction *last = &lowering->instructions.items[lowering->instructions.count - 1];
    if (last->opcode == OP_JUMP && last->label == label)
        lowering->instructions.count--;
    lowering->is_reachable = true;
    emit(lowering, OP_LABEL, NO_OPERAND, NO_OPERAND)->label = label;
}

void emit_jump(struct lowering *lowering, uint32_t label)
{
    lowering->is_label_used.items[label] |= lowering->is_reachable;
    emit(lowering, OP_JUMP, NO_OPERAND, NO_OPERAND)->label = label;
}

void emit_branch(struct lowering *lowering, enum comparison comparison, bool is_signed,
                 struct operand a, struct operand b, uint32_t label)
{
    static const enum comparison mirrored[] = {
        [COMPARE_EQ] = COMPARE_EQ, [COMPARE_NE] = COMPARE_NE, [COMPARE_LT] = COMPARE_GT,
        [COMPARE_LE] = COMPARE_GE, [COMPARE_GT] = COMPARE_LT, [COMPARE_GE] = COMPARE_LE,
    };
    bool is_reversed = a.kind == OPERAND_NUMBER;
    if (is_reversed && b.kind == OPERAND_NUMBER) {
        if (compare_numbers(comparison, is_signed, a.value, b.value))
            emit_jump(lowering, label);
        return;
    }
    lowering->is_label_used.items[label] |= lowering->is_reachable;
    struct instruction *branch =
        emit(lowering, OP_BRANCH, is_reversed ? b : a, is_reversed ? a : b);
    branch->comparison = is_reversed ? mirrored[comparison] : comparison;
    branch->is_signed = is_signed;
    branch->label = label;
}

struct operand new_temporary(struct lowering *lowering, uint64_t size)
{
    struct code *code = lowering->code;
    if (size > MAX_VALUE_SIZE || code->temporaries_size > MAX_SPACE_SIZE) {
        refuse(lowering->compiler, "D_CG_EXPR",
               "a value may take %d KB, and a clause's values %d MB", MAX_VALUE_SIZE >> 10,
               MAX_SPACE_SIZE >> 20);
    }
    struct temporary temporary = {code->temporaries_size, (uint32_t)ROUND_UP(GREATER(size, 1), 8)};
    size_t searched = LESSER(lowering->spare.count, SPARES_SEARCHED);
    for (size_t i = 1; i <= searched && temporary.offset == code->temporaries_size; i++) {
        struct temporary *spare = &lowering->spare.items[lowering->spare.count - i];
        if (spare->size == temporary.size) {
            temporary = *spare;
            *spare = lowering->spare.items[--lowering->spare.count];
        }
    }
    code->temporaries_size = GREATER(code->temporaries_size, temporary.offset + temporary.size);
    VECTOR_PUSH_IN(lowering->arena, &lowering->live, temporary);
    return reference(SPACE_TEMPORARIES, temporary.offset);
}

struct operand new_string_room(struct lowering *lowering)
{
    return new_temporary(lowering, STRING_ROOM(lowering->compiler->string.size));
}

void release_temporaries(struct lowering *lowering, size_t mark, struct operand kept)
{
    size_t count = lowering->live.count;
    lowering->live.count = mark;
    for (size_t i = mark; i < count; i++) {
        struct temporary temporary = lowering->live.items[i];
        if (kept.kind == OPERAND_REFERENCE && kept.space == SPACE_TEMPORARIES &&
            kept.value >= temporary.offset && kept.value < temporary.offset + temporary.size)
            lowering->live.items[lowering->live.count++] = temporary;
        else
            VECTOR_PUSH_IN(lowering->arena, &lowering->spare, temporary);
    }
}

void pin_temporaries(struct lowering *lowering, size_t mark)
{
    lowering->live.count = mark;
}

struct operand string_constant(struct lowering *lowering, const char *text, size_t kept)
{
    struct compiler *compiler = lowering->compiler;
    size_t length = strnlen(text, GREATER(compiler->string.size, kept));
    const size_t *known = table_get(&compiler->constants, text, length);
    if (known)
        return reference(SPACE_CONSTANTS, (int64_t)*known);

    /* The 8 zero bytes after the last string move along. */
    __typeof__(compiler->program.constants) *constants = &compiler->program.constants;
    size_t offset = constants->count ? constants->count - 8 : 0;
    size_t size = ROUND_UP(length + 1, 8) + 8;
    VECTOR_RESERVE_IN(&compiler->arena, constants, offset + size);
    memcpy(memset(constants->items + offset, 0, size), text, length);
    constants->count = offset + size;
    table_put(&compiler->constants, arena_strndup(&compiler->arena, text, length), length,
              arena_copy(&compiler->arena, &offset, sizeof offset));
    return reference(SPACE_CONSTANTS, (int64_t)offset);
}
