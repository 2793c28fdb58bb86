#include "lang/program.h"

#include <inttypes.h>

static const char *const opcode_names[] = {
#define X(name) #name,
    OPCODES(X)
#undef X
};

static const char *const context_names[] = {
#define X(name) #name,
    CONTEXT_VALUES(X)
#undef X
};

static const char *const action_names[] = {
#define X(name) #name,
    ACTIONS(X)
#undef X
};

static const char *const part_names[] = {"probeprov", "probemod", "probefunc", "probename"};

const struct routine_info *routine_info(enum routine routine)
{
    static const struct routine_info routines[] = {
#define X(name, parameters, traits) {#name, parameters, traits},
        ROUTINES(X)
#undef X
    };
    return &routines[routine];
}

static void print_operand(struct operand operand, FILE *out)
{
    static const char *const spaces[] = {"constants", "globals", "locals", "temporaries"};
    if (operand.kind == OPERAND_REGISTER)
        fprintf(out, " r%" PRId64, operand.value);
    else if (operand.kind == OPERAND_NUMBER)
        fprintf(out, " %" PRId64, operand.value);
    else if (operand.kind == OPERAND_REFERENCE)
        fprintf(out, " %s+%" PRId64, spaces[operand.space], operand.value);
}

static void print_subject(const struct instruction *instruction, FILE *out)
{
    static const char *const comparisons[] = {"==", "!=", "<", "<=", ">", ">="};
    switch (instruction->opcode) {
    case OP_BRANCH:
        fprintf(out, " L%u if %s", instruction->label, comparisons[instruction->comparison]);
        break;
    case OP_JUMP:
        fprintf(out, " L%u", instruction->label);
        break;
    case OP_FAULT:
        fprintf(out, " #%d", instruction->fault);
        break;
    case OP_GET ... OP_UNSET:
        fprintf(out, " %s%s", instruction->variable->scope == SCOPE_THREAD ? "self->" : "",
                instruction->variable->name);
        break;
    case OP_CONTEXT:
        fprintf(out, " %s", context_names[instruction->context]);
        break;
    case OP_ARGUMENT:
    case OP_UREG:
        fprintf(out, " #%u", instruction->index);
        break;
    case OP_PROBE_TEXT:
        fprintf(out, " %s", part_names[instruction->part]);
        break;
    case OP_CALL:
        fprintf(out, " %s", routine_info(instruction->routine)->name);
        break;
    case OP_RECORD:
        fprintf(out, " %s", action_names[instruction->action->kind]);
        break;
    case OP_AGGREGATE:
        fprintf(out, " @%s", instruction->update->aggregation->name);
        break;
    default:
        break;
    }
}

static void print_instruction(const struct instruction *instruction, FILE *out)
{
    if (instruction->opcode == OP_LABEL) {
        fprintf(out, "L%u:", instruction->label);
        return;
    }
    fputs("    ", out);
    if (instruction->result.kind != OPERAND_NONE)
        fprintf(out, "r%" PRId64 " = ", instruction->result.value);
    fputs(opcode_names[instruction->opcode], out);
    if (instruction->is_signed || instruction->size)
        fputs(instruction->is_signed ? ".s" : ".", out);
    if (instruction->size)
        fprintf(out, "%u", instruction->size);
    print_subject(instruction, out);
    if (instruction->list.count) {
        fputs(" (", out);
        VECTOR_EACH (operand, &instruction->list)
            print_operand(*operand, out);
        fputs(" )", out);
    }
    print_operand(instruction->a, out);
    print_operand(instruction->b, out);
    if (instruction->offset)
        fprintf(out, " at +%u", instruction->offset);
}

void code_print(const struct code *code, FILE *out)
{
    const struct clause *clause = code->clause;
    fprintf(out, "clause %u,", clause->index);
    VECTOR_EACH (description, &clause->descriptions) {
        const char *const *parts = description->parts;
        fprintf(out, " %s:%s:%s:%s,", parts[0], parts[1], parts[2], parts[3]);
    }
    fprintf(out, " %u registers, %u bytes of temporaries\n", code->register_count,
            code->temporaries_size);
    for (size_t i = 0; i < code->instructions.count; i++) {
        const struct instruction *instruction = &code->instructions.items[i];
        fprintf(out, "%5zu  line %-4u", i, instruction->place.line);
        print_instruction(instruction, out);
        fputc('\n', out);
    }
}

bool code_has(const struct code *code, enum opcode opcode)
{
    VECTOR_EACH (instruction, &code->instructions)
        if (instruction->opcode == opcode)
            return true;
    return false;
}

bool code_calls(const struct code *code, enum routine routine)
{
    VECTOR_EACH (instruction, &code->instructions)
        if (instruction->opcode == OP_CALL && instruction->routine == routine)
            return true;
    return false;
}

bool code_may_set(const struct code *code, const struct variable *variable)
{
    VECTOR_EACH (instruction, &code->instructions) {
        enum opcode opcode = instruction->opcode;
        if ((opcode == OP_PUT || opcode == OP_GET_ADD || opcode == OP_PUT_BYTES ||
             opcode == OP_PUT_STRING) &&
            instruction->variable == variable)
            return true;
    }
    return false;
}
