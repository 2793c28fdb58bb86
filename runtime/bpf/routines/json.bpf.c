/* json(): the value that a selector such as "users[2].name" names, as text. */
#include "runtime/bpf/routines/text.h"

struct json_work {
    struct character_set space, separators, structure, quoting, bare_end;
    u32 next, end;                 /* of the document; `next` is 0 once it has proved wrong */
    u32 selector, selector_end;    /* what is left of it */
    u32 name, name_length;         /* the part of it that is being looked for */
    u32 to_skip;                   /* elements of an array */
    u32 container;                 /* '{' or '[' while looking, else 0 */
    u32 depth, is_in_string, skip; /* of skip_value() */
};

_Static_assert(sizeof(struct json_work) <= sizeof(((struct frame *)0)->work), "it must fit");

#define SET(frame, name) (WORK_REFERENCE(frame) + offsetof(struct json_work, name))

LOOP_BODY(skip_step, u32 step UNUSED, const u64 *frame)
{
    struct json_work *work = WORK(*frame, struct json_work);
    u64 set = opaque(work->is_in_string ? SET(*frame, quoting) : SET(*frame, structure));
    u64 position = scan_in_line(set, LESSER(work->skip, work->end), work->end, true);
    u8 character = character_at(position);
    if (position == work->end) {
        work->skip = 0;
        return true;
    }
    work->skip = position + 1 + (character == '\\');
    if (character == '"')
        work->is_in_string = !work->is_in_string;
    else if (character != '\\')
        work->depth += character == '{' || character == '[' ? 1 : -1;
    return !work->is_in_string && !work->depth;
}

INLINE bool is_bare_value(u64 start, u64 length)
{
    u8 first = character_at(start + (character_at(start) == '-'));
    u64 word = length < 8 ? first_bytes(load_word(at(start)), length) : 0;
    return (u8)(first - '0') < 10 || word == 0x65757274 /* true */ ||
           word == 0x65736c6166 /* false */ || word == 0x6c6c756e /* null */;
}

/* The end of the value that starts there, or 0 if none does. */
INLINE u64 skip_value(u64 frame, u64 start)
{
    struct json_work *work = WORK(frame, struct json_work);
    u8 first = character_at(start);
    if (first != '"' && first != '{' && first != '[') {
        u64 end = scan(SET(frame, bare_end), start, work->end, true);
        return is_bare_value(start, end - start) ? end : 0;
    }
    work->skip = start;
    work->depth = work->is_in_string = 0;
    bpf_loop(STRSIZE + 1, skip_step, &frame, 0);
    return work->skip;
}

/* Moves past any white space, and gives the next character. */
ROUTINE(json_peek, u64 frame)
{
    struct json_work *work = WORK(frame, struct json_work);
    if (work->next)
        work->next = scan_in_line(SET(frame, space), work->next, work->end, false);
    return character_at(work->next);
}

INLINE void json_expect(u64 frame, u64 character)
{
    struct json_work *work = WORK(frame, struct json_work);
    work->next = json_peek(frame) == character ? work->next + 1 : 0;
}

/* Takes the next name off the selector and enters the value. False at the selector's end. */
ROUTINE(json_enter, u64 frame)
{
    struct json_work *work = WORK(frame, struct json_work);
    work->name = scan(SET(frame, separators), work->selector, work->selector_end, false);
    work->selector = scan(SET(frame, separators), work->name, work->selector_end, true);
    work->name_length = work->selector - work->name;
    if (!work->name_length)
        return false;
    work->container =
        json_peek(frame) == '[' && (u8)(character_at(work->name) - '0') < 10 ? '[' : '{';
    work->to_skip = read_digits(work->name, work->selector, 10);
    json_expect(frame, work->container);
    return true;
}

/* Moves to the value of an object's next member, and says whether it is the one. */
ROUTINE(json_member, u64 frame)
{
    struct json_work *work = WORK(frame, struct json_work);
    u64 key = json_peek(frame) == '"' ? work->next : 0;
    work->next = key ? skip_value(frame, key) : 0;
    bool matches = work->next - key == work->name_length + 2ULL &&
                   bytes_equal(key + 1, work->name, work->name_length);
    json_expect(frame, ':');
    return matches;
}

ROUTINE(json_value_end, u64 frame)
{
    return json_peek(frame) ? skip_value(frame, WORK(frame, struct json_work)->next) : 0;
}

LOOP_BODY(select_step, u32 step UNUSED, const u64 *frame)
{
    struct json_work *work = WORK(*frame, struct json_work);
    if (!work->container)
        return !json_enter(*frame) || !work->next;
    if (work->container == '[' ? work->to_skip-- == 0 : json_member(*frame)) {
        work->container = 0;
    } else {
        work->next = json_value_end(*frame);
        json_expect(*frame, ',');
    }
    return !work->next;
}

ROUTINE(d_json, u64 frame, u64 out, u64 document, u64 selector)
{
    const u64 brackets = CHARACTER_BIT('[') | CHARACTER_BIT(']');
    const u64 braces = CHARACTER_BIT('{') | CHARACTER_BIT('}');
    struct json_work *work = WORK(frame, struct json_work);
    make_space_set(&work->space);
    make_set(&work->separators, CHARACTER_BIT('.'), brackets);
    make_set(&work->structure, CHARACTER_BIT('"'), brackets | braces);
    make_set(&work->quoting, CHARACTER_BIT('"'), CHARACTER_BIT('\\'));
    make_set(&work->bare_end, work->space.words[0] | CHARACTER_BIT(','), brackets | braces);
    work->next = document;
    work->end = document + d_strlen(document);
    work->selector = selector;
    work->selector_end = selector + d_strlen(selector);
    work->container = 0;
    bpf_loop(2 * STRSIZE + 1, select_step, &frame, 0);

    u64 end = json_value_end(frame);
    u64 quote = character_at(work->next) == '"';
    return end ? copy_range(out, work->next + quote, end - quote) : 0;
}
