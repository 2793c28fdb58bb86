/* What decides whether an arrival at a site counts. See struct guard. */
#include "runtime/bpf/routines/base.h"

ROUTINE(flags_meet, u64 flags, u64 condition)
{
    return condition_holds(condition, flags);
}

ROUTINE(cast_veto, u64 probe)
{
    struct veto_key key = {bpf_get_current_pid_tgid(), probe};
    return bpf_map_update_elem(vetoes, &key, &probe, BPF_ANY);
}

/* Looking first spares the lock that deleting takes. */
ROUTINE(take_veto, u64 probe)
{
    struct veto_key key = {bpf_get_current_pid_tgid(), probe};
    return bpf_map_lookup_elem(vetoes, &key) && !bpf_map_delete_elem(vetoes, &key);
}
