/* Keeps a thread in the dynamic loader until the tracer has seen its new libraries. See hold.h. */
#include "runtime/bpf/routines/family.h"
#include "runtime/bpf/routines/kernel.h"

enum {
    FUTEX_OWNER_DIED = 0x40000000,
    FUTEX_OWNER_MASK = 0x3fffffff,
    TASK_STOPPED = 4,
    LOADER_CONSISTENT = 0,
    PF_FORKNOEXEC = 0x40,
    SIGNAL_GROUP_EXIT = 4,
    MOST_LOOP_STEPS = 1 << 23,
};

#define LONGEST_HOLD_NS 10000000000ULL
#define LONGEST_GLANCE_NS 50000000ULL

struct wait {
    u64 ticket, deadline, address, is_glance;
};

INLINE bool tracer_is_listening(void)
{
    u32 futex = READ_ONCE(*(u32 *)control()->tracer_lock);
    return futex & FUTEX_OWNER_MASK && !(futex & FUTEX_OWNER_DIED) &&
           !READ_ONCE(control()->tracer_is_slow) &&
           !(kernel_read(control()->tracer_state, 4) & TASK_STOPPED);
}

PROGRAM(note_tracer, void *unused UNUSED)
{
    /* A running thread's state is 0, so anything else is not the state. */
    u64 state = bpf_get_current_task() + TASK_STATE_OFFSET;
    control()->tracer_state = kernel_read(state, 4) ? 0 : state;
    return 0;
}

INLINE bool send_request(struct hold_request *request)
{
    if (!bpf_ringbuf_output(requests, request, sizeof *request, BPF_RB_FORCE_WAKEUP))
        return true;
    WRITE_ONCE(control()->requests_were_lost, true);
    return false;
}

INLINE bool is_released(u32 ticket)
{
    return (int32_t)(READ_ONCE(control()->released[ticket % HOLD_SLOTS]) - ticket) >= 0;
}

LOOP_BODY(wait_step, u32 step UNUSED, const struct wait *wait)
{
    /* eBPF cannot sleep on purpose, but this call gives the CPU away when another task wants it. */
    char byte = 0;
    ROLLED
    for (int i = 0; i < 16; i++)
        bpf_copy_from_user_task(&byte, 1, (const void *)wait->address, bpf_get_current_task_btf(),
                                0);
    if (is_released(wait->ticket))
        return true;
    bool is_late = bpf_ktime_get_ns() > wait->deadline;
    if (is_late && !wait->is_glance)
        WRITE_ONCE(control()->tracer_is_slow, true);
    return is_late || !tracer_is_listening();
}

INLINE u32 *slot_of(u32 thread)
{
    u64 slot = thread;
    BARRIER(slot);
    return &control()->held_threads[slot % HOLD_SLOTS];
}

/* A profile leaves out the tracer's own doing: this wait, and that of a command before its exec. */
ROUTINE(is_held)
{
    u64 ids = bpf_get_current_pid_tgid();
    u32 thread = ids;
    if (thread && READ_ONCE(*slot_of(thread)) == thread)
        return true;
    /* Any thread but the first keeps this flag for life. */
    u32 flags = TYPED_MEMBER(const u32, bpf_get_current_task_btf(), task_struct, flags);
    return thread == ids >> 32 && flags & PF_FORKNOEXEC && control()->tracer_pid &&
           d_task_number(0, 0, TASK_PPID) == control()->tracer_pid;
}

/* Tells whether the tracer has answered. */
ROUTINE(hold_thread, u64 readable_address, u64 kind, u64 pid, u64 subject)
{
    struct hold_request request = {.pid = pid, .kind = kind, .subject = subject};
    if (!request.pid || request.pid == control()->tracer_pid ||
        READ_ONCE(control()->phase) == PHASE_END)
        return 0;
    request.ticket = __sync_fetch_and_add(&control()->hold_ticket, 1) + 1;
    u64 patience = kind == REQUEST_GLANCE ? LONGEST_GLANCE_NS : LONGEST_HOLD_NS;
    struct wait wait = {request.ticket, bpf_ktime_get_ns() + patience, readable_address,
                        kind == REQUEST_GLANCE};
    u64 ids = bpf_get_current_pid_tgid();
    u32 thread = ids;
    request.replaces_leader = kind == REQUEST_EXEC && thread != ids >> 32;
    WRITE_ONCE(*slot_of(thread), thread);
    if (send_request(&request) && tracer_is_listening())
        bpf_loop(MOST_LOOP_STEPS, wait_step, &wait, 0);
    __sync_val_compare_and_swap(slot_of(thread), thread, 0);
    if (is_released(request.ticket))
        return true;
    if (kind == REQUEST_LOAD)
        __sync_fetch_and_add(&control()->holds_missed, 1);
    return false;
}

/* The current pid, or 0 if the tracer has no interest in it. */
INLINE u64 pid_to_hold(void)
{
    u64 pid = current_ids() >> 32;
    int32_t held = control()->held_pid;
    return !held || (held < 0 ? is_followed(pid) : (u64)held == pid) ? pid : 0;
}

PROGRAM(on_loader_event, u64 *registers)
{
    u64 cookie = bpf_get_attach_cookie(registers);
    u32 state = LOADER_CONSISTENT;
    if (cookie > HOLD_AT_EXEC)
        bpf_copy_from_user(&state, sizeof state, (const void *)(registers[REGISTER_IP] + cookie));
    u64 kind = cookie == HOLD_AT_EXEC ? REQUEST_EXEC : REQUEST_LOAD;
    u64 pid = pid_to_hold();
    if (!pid && kind == REQUEST_LOAD && control()->glances_at_others) {
        kind = REQUEST_GLANCE;
        pid = current_ids() >> 32;
    }
    if (state == LOADER_CONSISTENT)
        hold_thread(registers[REGISTER_SP], kind, pid, registers[FIRST_ARGUMENT_REGISTER]);
    return 0;
}

/* For a program that was run without libc. Nothing can wait here. */
PROGRAM(on_exec, const u64 *event)
{
    struct hold_request request = {.pid = pid_to_hold(), .kind = REQUEST_LOAD};
    if (!request.pid && control()->glances_at_others)
        request = (struct hold_request){.pid = current_ids() >> 32, .kind = REQUEST_GLANCE};
    /* The event's second word is the id that the thread had. */
    request.replaces_leader = (u32)event[1] != (u32)bpf_get_current_pid_tgid();
    if (request.pid)
        send_request(&request);
    return 0;
}

PROGRAM(on_thread_exit, void *event UNUSED)
{
    u64 ids = current_ids();
    struct hold_request request = {.pid = pid_to_hold(), .kind = REQUEST_HEADLESS};
    if (!request.pid || request.pid != (u32)ids)
        return 0;
    u64 process = KERNEL_WORD(bpf_get_current_task(), task_struct, signal);
    if (KERNEL_INT(process, signal_struct, live) &&
        !(KERNEL_INT(process, signal_struct, flags) & SIGNAL_GROUP_EXIT))
        bpf_ringbuf_output(requests, &request, sizeof request, BPF_RB_FORCE_WAKEUP);
    return 0;
}
