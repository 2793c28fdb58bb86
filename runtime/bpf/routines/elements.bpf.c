/* Elements that are one word. See struct element_slot. */
#include "runtime/bpf/routines/elements.h"

enum {
    MOST_RETRIES = 1024
};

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

INLINE struct element_slot *slot_of(const struct element_key *key)
{
    u64 hash = (load_word((const char *)key) + key->words[0]) * GOLDEN_RATIO;
    hash = (hash ^ hash >> 32 ^ key->words[1]) * GOLDEN_RATIO;
    return aligned_at(SETTING(slots) +
                      (hash >> 40 & (SETTING(slot_count) - 1)) * sizeof(struct element_slot));
}

/* With no slots, every key acts as if its slot had sent others to the map. */
INLINE u64 state_of(const struct element_slot *slot)
{
    return SETTING(slot_count) ? READ_ONCE(slot->state) : SLOT_ONE_IN_MAP;
}

INLINE bool has_keys_in_map(u64 state)
{
    return (u32)state >= SLOT_ONE_IN_MAP;
}

INLINE bool holds(const struct element_slot *slot, u64 state, const struct element_key *key)
{
    const volatile any_word *held = (const volatile any_word *)&slot->key;
    return state & SLOT_FULL && held[1] == key->words[0] && held[2] == key->words[1] &&
           held[0] == load_word((const char *)key) &&
           (READ_ONCE(slot->state) ^ state) < SLOT_ONE_FILL;
}

INLINE bool change_state(struct element_slot *slot, u64 from, u64 to)
{
    return !SETTING(slot_count) || __sync_val_compare_and_swap(&slot->state, from, to) == from;
}

INLINE void count_in_map(struct element_slot *slot, s64 change)
{
    if (SETTING(slot_count))
        __sync_fetch_and_add(&slot->state, change * SLOT_ONE_IN_MAP);
}

/* Fails if the slot is in use, or if another key came and was sent to the map meanwhile. */
INLINE bool fill(struct element_slot *slot, u64 state, const struct element_key *key, u64 value)
{
    u64 filling = state + SLOT_ONE_FILL + SLOT_FILLING;
    if ((u32)state || !change_state(slot, state, filling))
        return false;
    slot->key = *key;
    slot->value = value;
    if (change_state(slot, filling, filling - SLOT_FILLING + SLOT_FULL))
        return true;
    __sync_fetch_and_add(&slot->state, -SLOT_FILLING);
    return false;
}

INLINE u64 *find_word(struct element_slot *slot, u64 state, const struct element_key *key)
{
    if (holds(slot, state, key))
        return &slot->value;
    return has_keys_in_map(state) ? bpf_map_lookup_elem(word_elements, key) : NULL;
}

struct change {
    u64 frame, operand, is_addition;
    u64 before, is_done;
};

INLINE u64 apply(u64 *word, u64 operand, bool is_addition)
{
    if (is_addition)
        return __sync_fetch_and_add(word, operand);
    *word = operand;
    return 0;
}

/* Goes round again when another thread changes the slot. */
LOOP_BODY(change_step, u32 step UNUSED, struct change *change)
{
    const struct element_key *key = &frame_at(change->frame)->key;
    struct element_slot *slot = slot_of(key);
    u64 state = state_of(slot);
    u64 *word = find_word(slot, state, key);
    if (!word) {
        if (!change_state(slot, state, state + SLOT_ONE_IN_MAP))
            return false;
        if (!add_element(word_elements, key))
            count_in_map(slot, -1);
        word = bpf_map_lookup_elem(word_elements, key);
    }
    if (word) {
        change->before = apply(word, change->operand, change->is_addition);
        change->is_done = true;
    }
    return true;
}

ROUTINE(change_crowded_word, u64 frame, u64 operand, u64 is_addition)
{
    struct change change = {frame, operand, is_addition, opaque(0), false};
    bpf_loop(MOST_RETRIES, change_step, &change, 0);
    return change.is_done ? change.before : count_drop(DROP_DYNAMIC);
}

/* Gives the value before an addition. */
INLINE u64 change_word(u64 frame, u64 place, u64 operand, bool is_addition)
{
    const struct element_key *key = complete_key(frame, place, true);
    if (!key)
        return count_drop(DROP_DYNAMIC);
    struct element_slot *slot = slot_of(key);
    u64 state = state_of(slot);
    if (holds(slot, state, key))
        return apply(&slot->value, operand, is_addition);
    return fill(slot, state, key, operand) ? 0 : change_crowded_word(frame, operand, is_addition);
}

ROUTINE(word_get, u64 frame, u64 place)
{
    const struct element_key *key = complete_key(frame, place, false);
    if (!key)
        return 0;
    struct element_slot *slot = slot_of(key);
    const u64 *word = find_word(slot, state_of(slot), key);
    return word ? *word : 0;
}

INLINE u64 delete_word(const struct element_key *key)
{
    struct element_slot *slot = slot_of(key);
    u64 state = state_of(slot);
    if (!holds(slot, state, key)) {
        if (has_keys_in_map(state) && delete_element(word_elements, key))
            count_in_map(slot, -1);
        return 0;
    }
    /* Other keys may come and go meanwhile; stop only if this one has gone. */
    ROLLED
    for (int attempt = 0; attempt < 16; attempt++) {
        u64 seen = __sync_val_compare_and_swap(&slot->state, state, state - SLOT_FULL);
        if (seen == state || !(seen & SLOT_FULL) || (seen ^ state) >= SLOT_ONE_FILL)
            return 0;
        state = seen;
    }
    slot->value = 0;
    return 0;
}

ROUTINE(word_unset, u64 frame, u64 place)
{
    const struct element_key *key = complete_key(frame, place, false);
    return key ? delete_word(key) : 0;
}

ROUTINE(word_put, u64 frame, u64 place, u64 value)
{
    return value ? change_word(frame, place, value, false) : word_unset(frame, place);
}

/* `mask` has the bits of the variable's type. */
ROUTINE(word_add, u64 frame, u64 place, u64 addend, u64 mask)
{
    u64 before = change_word(frame, place, addend, true);
    /* Deleting could lose another thread's addition, so a shared 0 stays while there is room. */
    if (!((before + addend) & mask) &&
        (place & PLACE_PER_THREAD ||
         READ_ONCE(control()->element_count) > SETTING(element_capacity) / 2))
        word_unset(frame, place);
    return before;
}

/* Deletes an element of either kind for the janitor, whose arguments are the key. */
PROGRAM(forget_element, const u64 *arguments)
{
    struct element_key key = {.words = {arguments[1], arguments[2]}};
    store_word((char *)&key, arguments[0]);
    if (!SETTING(blob_size) || !delete_blob(&key))
        delete_word(&key);
    return 0;
}
