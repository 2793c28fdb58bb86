/* The elements of associative arrays. Generated code has put the key's words into the frame. */
#pragma once

#include "runtime/bpf/routines/words.h"

u64 name_thread_in_key(u64 frame, u64 create);

INLINE struct thread_header *thread_storage(bool create)
{
    return bpf_task_storage_get(threads, bpf_get_current_task_btf(), NULL,
                                create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

INLINE struct element_key *complete_key(u64 frame, u64 place, bool create)
{
    struct element_key *key = &frame_at(frame)->key;
    store_word((char *)key, place & PLACE_VARIABLE_MASK);
    return !(place & PLACE_PER_THREAD) || name_thread_in_key(frame, create) ? key : NULL;
}

/* False if it was there already, or there is no room. */
INLINE bool add_element(void *map, const struct element_key *key)
{
    if (bpf_map_update_elem(map, key, memory + SETTING(blank), BPF_NOEXIST))
        return false;
    __sync_fetch_and_add(&control()->element_count, 1);
    return true;
}

INLINE bool delete_element(void *map, const struct element_key *key)
{
    if (bpf_map_delete_elem(map, key))
        return false;
    __sync_fetch_and_add(&control()->element_count, -1);
    return true;
}

/* Two threads that add one key at once may put it into both maps. */
INLINE bool delete_blob(const struct element_key *key)
{
    bool was_spare = SETTING(spare_blob_count) && delete_element(spare_blobs, key);
    return delete_element(blob_elements, key) || was_spare;
}
