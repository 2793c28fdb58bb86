/* Compiles text as the command does, and checks what the bytecode promises to a back end. */
#pragma once

#include "lang/compiler.h"
#include "tests/support/check.h"

struct compilation {
    struct compiler *compiler;
    const struct code *last_code; /* NULL if the script was refused or has no clause */
    bool is_accepted;
    struct error error;
};

static inline void check_operand(const struct program *program, const struct code *code,
                                 struct operand operand, bool *is_written)
{
    const size_t sizes[] = {program->constants.count, program->globals_size, program->locals_size,
                            code->temporaries_size};
    if (operand.kind == OPERAND_REGISTER)
        CHECK(operand.value < code->register_count && is_written[operand.value]);
    if (operand.kind == OPERAND_REFERENCE)
        CHECK((uint64_t)operand.value <= sizes[operand.space]);
}

static inline void check_code(const struct program *program, const struct code *code)
{
    bool *is_written = allocated(calloc(code->register_count + 1, sizeof(bool)));
    bool *is_placed = allocated(calloc(code->label_count + 1, sizeof(bool)));
    VECTOR_EACH (instruction, &code->instructions) {
        enum opcode opcode = instruction->opcode;
        check_operand(program, code, instruction->a, is_written);
        check_operand(program, code, instruction->b, is_written);
        VECTOR_EACH (operand, &instruction->list)
            check_operand(program, code, *operand, is_written);
        if (instruction->result.kind != OPERAND_NONE) {
            CHECK(instruction->result.value < code->register_count);
            is_written[instruction->result.value] = true;
        }
        if (opcode == OP_LABEL || opcode == OP_JUMP || opcode == OP_BRANCH) {
            CHECK(instruction->label < code->label_count && !is_placed[instruction->label]);
            is_placed[instruction->label] = opcode == OP_LABEL;
        }
        if (opcode == OP_LOAD || opcode == OP_STORE)
            CHECK(instruction->a.kind != OPERAND_NUMBER &&
                  __builtin_popcount(instruction->size) == 1);
    }
    VECTOR_EACH (instruction, &code->instructions) {
        if (instruction->opcode == OP_JUMP || instruction->opcode == OP_BRANCH)
            CHECK(is_placed[instruction->label]);
    }
    free(is_written);
    free(is_placed);
}

/* The probes appear late: only the code knows the signature, which may be NULL. */
static inline struct compilation compile(const char *text, const struct signature *signature)
{
    struct options options;
    options_init(&options);
    options.errtags = options.destructive = options.defaultargs = true;
    struct compilation result = {.compiler = compiler_new(NULL, &options, NULL, 0)};
    struct compiler_input input = {"test.d", text, strlen(text), .is_file = true,
                                   .last_part = PART_NAME};
    if (!compiler_parse(result.compiler, &input, &result.error) ||
        !compiler_check(result.compiler, &result.error))
        return result;
    const struct program *program = compiler_program(result.compiler);
    VECTOR_EACH (clause, &program->clauses) {
        result.last_code = compiler_code(result.compiler, *clause, signature, &result.error);
        if (!result.last_code)
            return result;
        check_code(program, result.last_code);
    }
    result.is_accepted = true;
    return result;
}
