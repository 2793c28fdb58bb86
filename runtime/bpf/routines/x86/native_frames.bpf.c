/* Steps over a frame of native code, by its rule. */
#include "runtime/bpf/routines/x86/frames.h"

enum {
    LINKAGE_ENTRY_SIZE = 16,
    LONGEST_INSTRUCTION = 15,
    /* In a ucontext_t. */
    CONTEXT_BP = 120,
    CONTEXT_BX = 128,
    CONTEXT_SP = 160,
    CONTEXT_IP = 168,
};

/* The kernel runs a probed instruction from a copy, in a page that has no rules and no names. */
INLINE u64 original_address(u64 ip)
{
    u64 stepping = KERNEL_WORD(bpf_get_current_task(), task_struct, utask);
    u64 copy = stepping ? KERNEL_WORD(stepping, uprobe_task, xol_vaddr) : 0;
    return copy && ip - copy <= LONGEST_INSTRUCTION
               ? KERNEL_WORD(stepping, uprobe_task, vaddr) + (ip - copy)
               : ip;
}

ROUTINE(start_walk, u64 reference)
{
    struct walk *walk = walk_at(reference);
    const u64 *registers = (const u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
    walk->ip = original_address(registers[REGISTER_IP]);
    walk->sp = registers[REGISTER_SP];
    walk->bp = registers[REGISTER_BP];
    walk->bx = registers[REGISTER_BX];
    walk->registers = (u64)registers;
    walk->is_interrupted = true;
    /* Of a 32-bit program's stack, only the top is known. */
    if (*(const u16 *)&registers[REGISTER_CS] != USER_CODE_SEGMENT)
        walk->sp = walk->bp = 0;
    return walk->ip != 0;
}

INLINE u64 register_value(const struct walk *walk, u64 base)
{
    if (base == REGISTER_SP)
        return walk->sp;
    if (base == REGISTER_BP)
        return walk->bp;
    if (base == REGISTER_BX)
        return walk->bx;
    return walk->registers ? kernel_read(walk->registers + 8 * base, 8) : 0;
}

INLINE bool leave_signal_handler(struct walk *walk, u64 reference)
{
    u64 context = walk->sp;
    walk->bp = stack_word(reference, context + CONTEXT_BP);
    walk->bx = stack_word(reference, context + CONTEXT_BX);
    u64 sp = stack_word(reference, context + CONTEXT_SP);
    bool has_caller = return_to(walk, stack_word(reference, context + CONTEXT_IP), sp);
    walk->is_interrupted = true;
    return has_caller;
}

ROUTINE(native_step, u64 reference)
{
    struct walk *walk = walk_at(reference);
    record_frame(walk, walk->ip);
    /* A call may be the last instruction of its function. */
    u64 index = rule_index(walk, walk->ip - !walk->is_interrupted);
    BARRIER(index);
    const struct rule *rule = &tables()->rules[index % MOST_RULES];
    u64 cfa = register_value(walk, rule->base) + rule->offset;
    switch (rule->kind) {
    case RULE_OFFSET:
        break;
    case RULE_INDIRECT:
        cfa = stack_word(reference, cfa) + 8ULL * rule->addend_words;
        break;
    case RULE_REALIGNED:
        cfa = stack_word(reference, cfa);
        walk->bp = stack_word(reference, walk->bp);
        break;
    case RULE_LINKAGE:
        cfa = walk->sp + (walk->ip % LINKAGE_ENTRY_SIZE >= (u64)rule->offset ? 16 : 8);
        break;
    case RULE_IN_REGISTER:
        return return_to(walk, cfa - rule->offset, walk->sp + rule->offset);
    case RULE_SIGNAL:
        return leave_signal_handler(walk, reference);
    case RULE_OTHER_STACK:
        return leave_by_frame_pointer(walk, reference);
    case RULE_UNKNOWN:
        walk->met_unknown_code = true;
        return has_frame_pointer(walk) && leave_by_frame_pointer(walk, reference);
    default:
        return false;
    }
    u64 ip = stack_word(reference, cfa - 8);
    if (rule->bp_words)
        walk->bp = stack_word(reference, cfa + 8LL * rule->bp_words);
    if (rule->bx_words)
        walk->bx = stack_word(reference, cfa + 8LL * rule->bx_words);
    return return_to(walk, ip, cfa);
}
