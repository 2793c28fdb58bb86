/* Does what a probed instruction would. See ../shortcuts.h. */
#include "runtime/bpf/routines/kernel.h"

enum {
    PAGE_MASK = 4095,
    FEATURE_SHADOW_STACK = 1,
    USER_ADDRESS_BITS = 47,
};

/* The verifier wants each register named by a constant, which the compiler must not merge. */
#define EACH_SOURCE(X)                                                                             \
    X(AX)                                                                                          \
    X(BX) X(CX) X(DX) X(SI) X(DI) X(BP) X(SP) X(IP) X(R8) X(R9) X(R10) X(R11) X(R12) X(R13) X(R14) \
        X(R15)
#define GET(name)                                                     \
    ({                                                                \
        u64 got_;                                                     \
        __asm__ volatile("%0 = *(u64 *)(%1 + %2)"                     \
                         : "=r"(got_)                                 \
                         : "r"(registers), "i"(8 * REGISTER_##name)); \
        got_;                                                         \
    })
#define SET(name, value)                      \
    __asm__ volatile("*(u64 *)(%0 + %1) = %2" \
                     :                        \
                     : "r"(registers), "i"(8 * REGISTER_##name), "r"(value))

INLINE u64 source_value(u64 *registers, u64 source)
{
#define X(name)                    \
    if (source == REGISTER_##name) \
        return GET(name);
    EACH_SOURCE(X)
#undef X
    return 0;
}

/* The helper may copy a byte at a time, so a word that others may write is read until it is sure.
 */
INLINE bool read_word(u64 *word, u64 address, bool is_shared)
{
    u64 again = 0;
    return !bpf_probe_read_user(word, sizeof *word, (const void *)address) &&
           (!is_shared ||
            (!bpf_probe_read_user(&again, sizeof again, (const void *)address) && again == *word));
}

/* Whenever it does nothing, the kernel steps the instruction as usual. */
INLINE void take(u64 *registers, union packed_shortcut shortcut)
{
    /* Another tracer may have taken it already, and a debugger that steps wants its trap. */
    if ((GET(IP) & PAGE_MASK) != shortcut.place_in_page || GET(FLAGS) >> FLAG_TRAP_BIT & 1 ||
        (u16)GET(CS) != USER_CODE_SEGMENT)
        return;
    u64 value = source_value(registers, shortcut.source) + shortcut.offset;
    if (shortcut.is_narrow)
        value = (u32)value;
    if (shortcut.is_indirect && !read_word(&value, value, !shortcut.is_return))
        return;

    u64 next = shortcut.target == REGISTER_IP ? value : GET(IP) + shortcut.length;
    /* The next tracer must be able to tell, and a wild jump must fault where it is. */
    if ((next & PAGE_MASK) == shortcut.place_in_page || next >> USER_ADDRESS_BITS)
        return;
    SET(IP, next);
    if (shortcut.is_return)
        SET(SP, GET(SP) + sizeof next);
    else if (shortcut.target == REGISTER_AX)
        SET(AX, value);
    else if (shortcut.target == REGISTER_R10)
        SET(R10, value);
    else if (shortcut.target == REGISTER_R11)
        SET(R11, value);
}

PROGRAM(take_shortcut, u64 *registers)
{
    take(registers, (union packed_shortcut){bpf_get_attach_cookie(registers)});
    return 0;
}

/* Only the processor can pop a shadow stack. */
PROGRAM(take_shortcut_carefully, u64 *registers)
{
    union packed_shortcut shortcut = {bpf_get_attach_cookie(registers)};
    u64 thread = bpf_get_current_task() + KERNEL_OFFSET(task_struct, thread);
    if (!shortcut.is_return ||
        !(KERNEL_WORD(thread, thread_struct, features) & FEATURE_SHADOW_STACK))
        take(registers, shortcut);
    return 0;
}
