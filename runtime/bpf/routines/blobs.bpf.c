/* Strings and structs in associative arrays and in thread-local variables. */
#include "runtime/bpf/routines/elements.h"

INLINE void *look_up_blob(const struct element_key *key)
{
    void *blob = bpf_map_lookup_elem(blob_elements, key);
    return blob || !SETTING(spare_blob_count) ? blob : bpf_map_lookup_elem(spare_blobs, key);
}

INLINE void *find_blob(u64 frame, u64 place, bool create)
{
    struct element_key *key = complete_key(frame, place, create);
    void *blob = key ? look_up_blob(key) : NULL;
    if (blob || !key || !create)
        return blob;
    /* With interrupts off, the kernel may have memory for only one new element. */
    if (!add_element(blob_elements, key) && SETTING(spare_blob_count) && !look_up_blob(key))
        add_element(spare_blobs, key);
    return look_up_blob(key);
}

/* `room` bytes at `offset` of a blob or of the thread's storage, or NULL. */
INLINE char *find_bytes(u64 frame, u64 place, u64 offset, u64 room, bool create)
{
    char *bytes = NULL;
    u64 size = 0;
    if (place & PLACE_IN_THREAD_STORAGE) {
        bytes = (char *)thread_storage(create);
        size = SETTING(thread_size);
    } else if (SETTING(blob_size)) {
        bytes = find_blob(frame, place, create);
        size = SETTING(blob_size);
    }
    if (!bytes && create)
        count_drop(DROP_DYNAMIC);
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

INLINE u64 unset(u64 frame, u64 place, u64 size)
{
    struct blob_span span = {frame, place, 0, size};
    if (place & PLACE_IN_THREAD_STORAGE)
        return bpf_loop(block_count(size), unset_step, &span, 0);
    struct element_key *key = complete_key(frame, place, false);
    return key && delete_blob(key);
}

ROUTINE(blob_unset, u64 frame, u64 place, u64 size)
{
    return unset(frame, place, size);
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
        return unset(frame, place, 8);
    char *string = find_bytes(frame, place, 0, 8 + STRING_ROOM(STRSIZE), true);
    if (!string)
        return 0;
    copy_text(string + 8, at(text), STRSIZE);
    store_word(string, true);
    return 0;
}
