/* What a clause can ask about its firing: the probe, its arguments, the thread, the time. */
#include "runtime/bpf/emit/emitter.h"

#include <sys/timex.h>

enum {
    HIGHEST_ERRNO = 4095,
    SYSCALL_RESULT_WORD = 1, /* of the sys_exit event */
};

void emit_user_register(struct emitter *e, enum reg to, enum cpu_register reg)
{
    if (reg < 0 || reg >= REGISTER_COUNT) {
        asm_constant(&e->a, to, 0);
        return;
    }
    e->needs.registers |= 1U << reg;
    e->needs.error_reads_registers |= e->is_error;
    if (!e->is_main) {
        LOAD_FRAME(e, to, registers[reg]);
        return;
    }
    /* A segment register shares its word with other data. */
    bool is_segment = reg == REGISTER_CS || reg == REGISTER_SS;
    asm_load(&e->a, to, SLOT_REGISTERS, 8);
    asm_load(&e->a, to, (struct address){to, 8 * reg}, is_segment ? 2 : 8);
}

void emit_event_word(struct emitter *e, enum reg to, unsigned index)
{
    e->needs.event_words |= 1U << index;
    if (!e->is_main) {
        LOAD_FRAME(e, to, event[index]);
        return;
    }
    asm_load(&e->a, to, SLOT_EVENT, 8);
    asm_load(&e->a, to, (struct address){to, 8 * (int32_t)index}, 8);
}

const struct binding *only_binding(const struct emitter *e)
{
    if (e->is_error)
        return e->unit->on_error;
    return e->unit->rows.count == 1 ? e->unit->rows.items[0] : NULL;
}

void emit_site_offset(struct emitter *e, enum reg to)
{
    e->needs.site = true;
    if (e->is_main)
        asm_load(&e->a, to, SLOT_SITE, 8);
    else
        LOAD_FRAME(e, to, site);
}

void emit_site_member(struct emitter *e, enum reg to, size_t offset, unsigned size)
{
    if (only_binding(e)) {
        size_t row = e->is_error ? e->unit->rows.count : 0;
        asm_symbol(&e->a, to, "sites", (uint32_t)(row * sizeof(struct site_row)));
    } else {
        emit_site_offset(e, to);
        asm_alu_imm(&e->a, to, BPF_AND, (int32_t)e->request->sites_mask);
        asm_symbol(&e->a, R5, "sites", 0);
        asm_alu(&e->a, to, BPF_ADD, R5);
    }
    asm_load(&e->a, to, (struct address){to, (int32_t)offset}, size);
}

void emit_probe_address(struct emitter *e, enum reg to)
{
    if (only_binding(e))
        asm_constant(&e->a, to, (intptr_t)only_binding(e)->probe);
    else
        emit_site_member(e, to, offsetof(struct site_row, probe), 8);
}

void emit_probe_id(struct emitter *e, enum reg to)
{
    if (only_binding(e))
        asm_constant(&e->a, to, only_binding(e)->probe->id);
    else
        emit_site_member(e, to, offsetof(struct site_row, id), 4);
}

void emit_task_member(struct emitter *e, const char *offset)
{
    asm_call_helper(&e->a, BPF_FUNC_get_current_task_btf);
    asm_symbol(&e->a, R1, offset, 0);
    asm_alu(&e->a, R0, BPF_ADD, R1);
    asm_load(&e->a, R0, (struct address){R0, 0}, 4);
}

/* Reading the task saves a call but needs the kernel's types, which these programs have anyway. */
static bool reads_ids_directly(const struct emitter *e)
{
    return !e->settings->pid_namespace &&
           (e->unit->kind == SITE_SYSCALL_ENTRY || e->unit->kind == SITE_SYSCALL_RETURN);
}

void emit_pid(struct emitter *e)
{
    if (e->known_pid > 0) {
        asm_constant(&e->a, R0, e->known_pid);
    } else if (reads_ids_directly(e)) {
        emit_task_member(e, "offset.task_struct.tgid");
    } else {
        asm_call(&e->a, "current_ids");
        asm_alu_imm(&e->a, R0, BPF_RSH, 32);
    }
}

void emit_pid_test(struct emitter *e, int64_t pid, label otherwise)
{
    if (pid == FOLLOWED_PIDS) {
        asm_call(&e->a, "current_is_followed");
        asm_branch_imm(&e->a, R0, BPF_JEQ, 0, otherwise);
    } else {
        emit_pid(e);
        emit_branch_constant(e, R0, BPF_JNE, pid, otherwise, R1);
    }
}

void emit_probe_text(struct emitter *e)
{
    enum probe_part part = e->instruction->part;
    emit_site_member(e, R2, offsetof(struct site_row, parts[part]), 4);
    emit_operand(e, R1, e->instruction->a);
    emit_hot_call(e, "site_text");
    if (part == PART_PROVIDER && !e->is_error && e->unit->kind == SITE_INSTRUCTION) {
        emit_pid(e);
        asm_move(&e->a, R3, R0);
        emit_frame_reference(e, R1, 0);
        emit_operand(e, R2, e->instruction->a);
        asm_call(&e->a, "append_decimal");
    }
    emit_result(e, R0);
}

static void emit_errno(struct emitter *e)
{
    asm_constant(&e->a, R0, 0);
    if (e->is_error || e->unit->kind != SITE_SYSCALL_RETURN)
        return;
    label succeeded = asm_new_label(&e->a);
    emit_event_word(e, R1, SYSCALL_RESULT_WORD);
    asm_branch_imm(&e->a, R1, BPF_JLT, -HIGHEST_ERRNO, succeeded);
    asm_alu(&e->a, R0, BPF_SUB, R1);
    asm_place(&e->a, succeeded);
}

static void emit_wall_clock(struct emitter *e)
{
    struct ntptimeval clock = {0};
    ntp_gettimex(&clock);
    asm_call_helper(&e->a, BPF_FUNC_ktime_get_tai_ns);
    emit_alu_constant(e, R0, BPF_SUB, clock.tai * 1000000000LL, R1);
}

void emit_context(struct emitter *e)
{
    struct assembler *a = &e->a;
    switch (e->instruction->context) {
    case CONTEXT_pid:
        emit_pid(e);
        break;
    case CONTEXT_tid:
        asm_call(a, "current_ids");
        asm_extend(a, R0, 4, false);
        break;
    case CONTEXT_uid:
        asm_call_helper(a, BPF_FUNC_get_current_uid_gid);
        asm_extend(a, R0, 4, false);
        break;
    case CONTEXT_gid:
        asm_call_helper(a, BPF_FUNC_get_current_uid_gid);
        asm_alu_imm(a, R0, BPF_RSH, 32);
        break;
    case CONTEXT_cpu:
        asm_call_helper(a, BPF_FUNC_get_smp_processor_id);
        break;
    case CONTEXT_errno_value:
        emit_errno(e);
        break;
    case CONTEXT_timestamp:
        asm_call_helper(a, BPF_FUNC_ktime_get_ns);
        break;
    case CONTEXT_walltimestamp:
        emit_wall_clock(e);
        break;
    case CONTEXT_id:
        emit_probe_id(e, R0);
        break;
    case CONTEXT_epid:
        emit_probe_id(e, R0);
        asm_alu_imm(a, R0, BPF_SUB, 1);
        asm_alu_imm(a, R0, BPF_MUL, (int32_t)e->request->program->clauses.count);
        asm_alu_imm(a, R0, BPF_ADD, (int32_t)e->code->clause->index + 1);
        break;
    case CONTEXT_is_followed:
        if (e->known_pid == FOLLOWED_PIDS)
            asm_constant(a, R0, true);
        else
            asm_call(a, "current_is_followed");
        break;
    case CONTEXT_curthread:
        asm_call_helper(a, BPF_FUNC_get_current_task);
        break;
    }
    emit_result(e, R0);
}

static const struct location *location_of(const struct unit *unit, uint32_t index)
{
    return index < unit->model->argument_count ? &unit->model->arguments[index] : NULL;
}

static bool fits_a_window(const struct location *location)
{
    return location && location->kind == LOCATION_MEMORY && location->index == REGISTER_NONE;
}

/* The window as it would be with the location in it. */
static struct window widened(struct window window, const struct location *location)
{
    int64_t start = LESSER(window.start, location->offset);
    int64_t end = GREATER(window.start + window.size, location->offset + location->size);
    return (struct window){window.base, start, (uint32_t)LESSER(end - start, WINDOW_SIZE + 1)};
}

/* The first that holds the location, or could; else NULL. Unused ones come last. */
static struct window *window_for(struct emitter *e, const struct location *location)
{
    for (size_t i = 0; fits_a_window(location) && i < WINDOW_COUNT; i++) {
        struct window *window = &e->windows[i];
        if (!window->size ||
            (window->base == location->base && widened(*window, location).size <= WINDOW_SIZE))
            return window;
    }
    return NULL;
}

void plan_windows(struct emitter *e)
{
    VECTOR_EACH (step, &e->unit->steps) {
        VECTOR_EACH (instruction, &step->code->instructions) {
            const struct location *location = instruction->opcode == OP_ARGUMENT
                                                  ? location_of(e->unit, instruction->index)
                                                  : NULL;
            struct window *window = window_for(e, location);
            if (window)
                *window = window->size
                              ? widened(*window, location)
                              : (struct window){location->base, location->offset, location->size};
        }
    }
}

/* The same two tries as read_target() in the routines. */
void emit_read(struct emitter *e, size_t offset, uint32_t size, label on_success)
{
    static const enum bpf_func_id readers[] = {BPF_FUNC_probe_read_user, BPF_FUNC_copy_from_user};
    STORE_FRAME(e, fault_value, R3);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        asm_move(&e->a, R1, FRAME_POINTER);
        asm_alu_imm(&e->a, R1, BPF_ADD, (int32_t)offset);
        asm_constant(&e->a, R2, size);
        LOAD_FRAME(e, R3, fault_value);
        asm_call_helper(&e->a, readers[i]);
        asm_branch_imm(&e->a, R0, BPF_JEQ, 0, on_success);
    }
}

static void emit_read_or_fault(struct emitter *e, size_t offset, uint32_t size)
{
    label done = asm_new_label(&e->a);
    emit_read(e, offset, size, done);
    LOAD_FRAME(e, R1, fault_value);
    emit_clause_fault(e, FAULT_BAD_ADDRESS, R1);
    asm_place(&e->a, done);
}

static void emit_from_window(struct emitter *e, const struct window *window,
                             const struct location *location)
{
    size_t index = (size_t)(window - e->windows);
    size_t start = offsetof(struct frame, windows[index]);
    label is_read = asm_new_label(&e->a);
    e->needs.window = true;
    LOAD_FRAME(e, R0, windows_read);
    asm_branch_imm(&e->a, R0, BPF_JSET, 1 << index, is_read);
    emit_user_register(e, R3, window->base);
    emit_alu_constant(e, R3, BPF_ADD, window->start, R1);
    emit_read_or_fault(e, start, window->size);
    LOAD_FRAME(e, R0, windows_read);
    asm_alu_imm(&e->a, R0, BPF_OR, 1 << index);
    STORE_FRAME(e, windows_read, R0);
    asm_place(&e->a, is_read);
    size_t offset = start + (size_t)(location->offset - window->start);
    asm_load(&e->a, R0, frame_address(e, offset, R5), location->size);
}

void emit_memory_address(struct emitter *e, const struct location *location)
{
    emit_user_register(e, R3, location->base);
    if (location->index != REGISTER_NONE) {
        emit_user_register(e, R1, location->index);
        asm_alu_imm(&e->a, R1, BPF_MUL, location->scale);
        asm_alu(&e->a, R3, BPF_ADD, R1);
    }
    emit_alu_constant(e, R3, BPF_ADD, location->offset, R1);
}

static void emit_from_memory(struct emitter *e, const struct location *location)
{
    emit_memory_address(e, location);
    emit_read_or_fault(e, offsetof(struct frame, argument), location->size);
    LOAD_FRAME(e, R0, argument);
}

static void emit_location(struct emitter *e, const struct location *location)
{
    switch (location->kind) {
    case LOCATION_CONSTANT:
        asm_constant(&e->a, R0, location->offset);
        break;
    case LOCATION_REGISTER:
        emit_user_register(e, R0, location->base);
        if (location->shift)
            asm_alu_imm(&e->a, R0, BPF_RSH, location->shift);
        emit_alu_constant(e, R0, BPF_ADD, location->offset, R1);
        break;
    case LOCATION_MEMORY:
        if (window_for(e, location))
            emit_from_window(e, window_for(e, location), location);
        else
            emit_from_memory(e, location);
        break;
    case LOCATION_SITE_VALUE:
        emit_site_member(e, R0, offsetof(struct site_row, value), 8);
        break;
    case LOCATION_EVENT:
        LOAD_FRAME(e, R0, event[location->offset]);
        break;
    case LOCATION_UNREADABLE:
        asm_constant(&e->a, R0, 0);
        emit_clause_fault(e, FAULT_ILLEGAL_OPERATION, R0);
        break;
    }
    asm_extend(&e->a, R0, location->size, location->is_signed);
}

/* arg0 is the interrupted address if it is the kernel's, and arg1 if it is the process's. */
static void emit_sampled_address(struct emitter *e, uint32_t index)
{
    label done = asm_new_label(&e->a);
    emit_event_word(e, R0, REGISTER_IP);
    asm_branch_imm(&e->a, R0, index == 0 ? BPF_JSLT : BPF_JSGE, 0, done);
    asm_constant(&e->a, R0, 0);
    asm_place(&e->a, done);
}

void emit_argument(struct emitter *e)
{
    uint32_t index = e->instruction->index;
    enum site_kind kind = e->is_error ? SITE_ERROR : e->unit->kind;
    if (kind == SITE_ERROR && index < ERROR_ARGUMENT_COUNT)
        LOAD_FRAME(e, R0, error_arguments[index]);
    else if (kind == SITE_SYSCALL_RETURN && index < 2)
        emit_event_word(e, R0, SYSCALL_RESULT_WORD);
    else if (kind == SITE_PROFILE && index < 2)
        emit_sampled_address(e, index);
    else if (kind == SITE_TICK && index == 1)
        emit_user_register(e, R0, REGISTER_IP);
    else if (kind != SITE_ERROR && location_of(e->unit, index))
        emit_location(e, location_of(e->unit, index));
    else
        asm_constant(&e->a, R0, 0);
    emit_result(e, R0);
}
