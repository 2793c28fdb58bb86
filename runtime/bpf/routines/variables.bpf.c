/*
 * Associative arrays, and the thread-local variables that generated code does not reach itself.
 * An element is a *word*, or a *blob* for a string or a struct; the frame holds its key.
 */
#include "runtime/bpf/routines/words.h"

INLINE struct thread_header *thread_storage(bool create)
{
    return bpf_task_storage_get(threads, bpf_get_current_task_btf(), NULL,
                                create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

/* The serial keeps a new thread from finding the elements of an old one with the same tid. */
ROUTINE(name_thread_in_key, u64 frame, u64 create)
{
    struct thread_header *thread = thread_storage(create);
    if (!thread)
        return false;
    if (!thread->serial) {
        u64 serial = __sync_fetch_and_add(&control()->thread_serial, 1) + 1;
        thread->serial = serial << 32 | (u32)current_ids();
    }
    frame_at(frame)->key.serial = thread->serial >> 32;
    frame_at(frame)->key.tid = (u32)thread->serial;
    return true;
}

INLINE struct element_key *complete_key(u64 frame, u64 place, bool create)
{
    struct element_key *key = &frame_at(frame)->key;
    store_word((char *)key, place & PLACE_VARIABLE_MASK);
    return !(place & PLACE_PER_THREAD) || name_thread_in_key(frame, create) ? key : NULL;
}

INLINE void *find_element(void *map, u64 frame, u64 place, bool create)
{
    struct element_key *key = complete_key(frame, place, create);
    void *element = key ? bpf_map_lookup_elem(map, key) : NULL;
    if (element || !create)
        return element;
    if (key && !bpf_map_update_elem(map, key, memory + SETTING(blank), BPF_NOEXIST))
        __sync_fetch_and_add(&control()->element_count, 1);
    element = key ? bpf_map_lookup_elem(map, key) : NULL;
    if (!element)
        count_drop(DROP_DYNAMIC);
    return element;
}

INLINE u64 delete_element(void *map, u64 frame, u64 place)
{
    struct element_key *key = complete_key(frame, place, false);
    if (key && !bpf_map_delete_elem(map, key))
        __sync_fetch_and_add(&control()->element_count, -1);
    return 0;
}

ROUTINE(word_get, u64 frame, u64 place)
{
    const u64 *word = find_element(word_elements, frame, place, false);
    return word ? *word : 0;
}

ROUTINE(word_put, u64 frame, u64 place, u64 value)
{
    if (!value)
        return delete_element(word_elements, frame, place);
    u64 *word = find_element(word_elements, frame, place, true);
    if (word)
        *word = value;
    return 0;
}

/* `mask` has the bits of the variable's type. */
ROUTINE(word_add, u64 frame, u64 place, u64 addend, u64 mask)
{
    u64 *word = find_element(word_elements, frame, place, true);
    if (!word)
        return 0;
    u64 before = __sync_fetch_and_add(word, addend);
    /* Deleting could lose another thread's addition, so a shared 0 stays while there is room. */
    if (!((before + addend) & mask) &&
        (place & PLACE_PER_THREAD ||
         READ_ONCE(control()->element_count) > SETTING(element_capacity) / 2))
        delete_element(word_elements, frame, place);
    return before;
}

/* `room` bytes at `offset` of a blob or of the thread's storage, or NULL. */
INLINE char *find_bytes(u64 frame, u64 place, u64 offset, u64 room, bool create)
{
    char *bytes = NULL;
    u64 size = 0;
    if (place & PLACE_IN_THREAD_STORAGE) {
        bytes = (char *)thread_storage(create);
        size = SETTING(thread_size);
        if (!bytes && create)
            count_drop(DROP_DYNAMIC);
    } else if (SETTING(blob_size)) {
        bytes = find_element(blob_elements, frame, place, create);
        size = SETTING(blob_size);
    }
    BARRIER(bytes);
    BARRIER(size);
    if (!bytes || size < room)
        return NULL;
    return bytes + at_most((place >> PLACE_OFFSET_SHIFT) + offset, size - room);
}

struct blob_span {
    u64 frame, place, bytes, size;
};

/* Both kinds of storage end with this much slack. */
enum {
    BLOB_REACH = BLOCK_SIZE + 8
};

LOOP_BODY(read_step, u32 block, const struct blob_span *span)
{
    u64 done = block_start(block);
    const char *from = find_bytes(span->frame, span->place, done, BLOB_REACH, false);
    if (from)
        copy_bytes(at(span->bytes + done), from, span->size - done);
    else
        d_memory_clear(span->bytes, span->size);
    return !from;
}

ROUTINE(blob_read, u64 frame, u64 place, u64 to, u64 size)
{
    struct blob_span span = {frame, place, to, size};
    return bpf_loop(block_count(size), read_step, &span, 0);
}

LOOP_BODY(write_step, u32 block, const struct blob_span *span)
{
    u64 done = block_start(block);
    char *to = find_bytes(span->frame, span->place, done, BLOB_REACH, true);
    if (to)
        copy_bytes(to, at(span->bytes + done), span->size - done);
    return !to;
}

ROUTINE(blob_write, u64 frame, u64 place, u64 from, u64 size)
{
    struct blob_span span = {frame, place, from, size};
    return bpf_loop(block_count(size), write_step, &span, 0);
}

LOOP_BODY(unset_step, u32 block, const struct blob_span *span)
{
    u64 done = block_start(block);
    char *to = find_bytes(span->frame, span->place, done, BLOB_REACH, false);
    if (to)
        copy_block(to, memory + SETTING(blank), span->size - done);
    return !to;
}

ROUTINE(blob_unset, u64 frame, u64 place, u64 size)
{
    struct blob_span span = {frame, place, 0, size};
    if (place & PLACE_IN_THREAD_STORAGE)
        return bpf_loop(block_count(size), unset_step, &span, 0);
    return SETTING(blob_size) ? delete_element(blob_elements, frame, place) : 0;
}

/* A string is a word that says whether it is set, and then its text. */
ROUTINE(blob_get_string, u64 frame, u64 place, u64 out)
{
    const char *string = find_bytes(frame, place, 0, 8 + STRING_ROOM(STRSIZE), false);
    if (!string || !load_word(string))
        return 0;
    copy_text(at(out), string + 8, STRSIZE);
    return out;
}

ROUTINE(blob_put_string, u64 frame, u64 place, u64 text)
{
    if (!text)
        return blob_unset(frame, place, 8);
    char *string = find_bytes(frame, place, 0, 8 + STRING_ROOM(STRSIZE), true);
    if (!string)
        return 0;
    copy_text(string + 8, at(text), STRSIZE);
    store_word(string, true);
    return 0;
}
