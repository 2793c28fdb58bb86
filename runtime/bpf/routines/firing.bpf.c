/* The rare turns of a firing: no frame at hand, a fault, a new epoch, the end of tracing. */
#include "runtime/bpf/routines/family.h"

enum {
    SIGNAL_STOP = 19,
};

u64 commit_record(u64 frame, u64 probe, u64 kind);

struct frame_search {
    u64 first, found;
};

LOOP_BODY(try_frame, u32 step, struct frame_search *search)
{
    u64 index = (search->first + step) % SETTING(frame_count);
    u64 frame = SETTING(frames) + index * SETTING(frame_size);
    u32 *lease = &frame_at(frame)->lease;
    if (READ_ONCE(*lease) != LEASE_FREE || !try_lease(lease))
        return false;
    search->found = opaque(frame);
    return true;
}

/* Leases any frame, or gives 0. Twice round, since frames come free while we look. */
ROUTINE(find_frame)
{
    struct frame_search search = {bpf_get_prandom_u32(), opaque(0)};
    bpf_loop(2 * SETTING(frame_count), try_frame, &search, 0);
    return search.found ? search.found : count_drop(DROP_FIRING);
}

/* Records the frame's fault in place of the clause's record, and sets ERROR's arguments. */
ROUTINE(report_fault, u64 reference, u64 probe, u64 code, u64 probe_id, u64 clause_index)
{
    struct frame *frame = frame_at(reference);
    struct fault_report report = {code, frame->fault_instruction, frame->fault, frame->fault_value};
    frame->fault = FAULT_NONE;
    frame->scratch_used = frame->scratch_kept;
    frame->error_arguments[0] = 0;
    frame->error_arguments[1] = probe_id;
    frame->error_arguments[2] = clause_index;
    frame->error_arguments[3] = report.instruction;
    frame->error_arguments[4] = report.fault;
    frame->error_arguments[5] = report.fault == FAULT_BAD_ADDRESS ? report.value : 0;

    *(struct fault_report *)aligned_at(reference + SETTING(record_offset)) = report;
    frame->record_size = frame->record_charge = sizeof report;
    return commit_record(reference, probe, ITEM_FAULT);
}

/* The epoch that an action on aggregations sees. */
ROUTINE(close_epoch, u64 reference)
{
    struct frame *frame = frame_at(reference);
    if (!frame->epoch_open)
        __sync_fetch_and_add(&control()->open_epochs, 1);
    if (!frame->has_epoch)
        frame->epoch = __sync_fetch_and_add(&control()->epoch, 1);
    frame->epoch_open = frame->has_epoch = true;
    return frame->epoch;
}

ROUTINE(leave_epoch, u64 reference)
{
    struct frame *frame = frame_at(reference);
    if (frame->epoch_open)
        __sync_fetch_and_add(&control()->open_epochs, -1);
    frame->epoch_open = frame->has_epoch = false;
    return 0;
}

ROUTINE(stop_tracing, u64 status)
{
    control()->status = (int32_t)status;
    WRITE_ONCE(control()->phase, PHASE_END);
    return ring_doorbell();
}

ROUTINE(d_raise, u64 frame, u64 signal)
{
    u64 pid = current_ids() >> 32;
    if (signal == SIGNAL_STOP && pid && SETTING(stopped))
        __sync_fetch_and_or(pid_word(SETTING(stopped), pid), 1ULL << (pid % 64));
    return bpf_send_signal(signal) ? raise_fault(frame, FAULT_ILLEGAL_OPERATION, signal) : 0;
}

ROUTINE(d_rand)
{
    return bpf_get_prandom_u32() >> 1;
}
