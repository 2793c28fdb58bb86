#include "providers/usdt/arguments.h"

#include "providers/provider.h"

#include <string.h>

/* prefix: ['-'] digits ['f'] '@'. Gives its length, or 0. */
static size_t prefix_length(const char *text)
{
    size_t at = *text == '-';
    size_t digits = strspn(text + at, "0123456789");
    at += digits;
    at += text[at] == 'f';
    return digits && text[at] == '@' ? at + 1 : 0;
}

/* An operand may hold blanks, so where there are prefixes, only the next one ends it. */
static size_t argument_length(const char *text)
{
    if (!prefix_length(text))
        return strcspn(text, " ");
    size_t length = 0;
    for (size_t at = 0; text[at] && !(text[at] == ' ' && prefix_length(text + at + 1)); at++)
        if (text[at] != ' ')
            length = at + 1;
    return length;
}

static struct note_argument read_argument(const char *text, size_t index, const struct note *note,
                                          const struct object *object, struct arena *arena)
{
    size_t prefix = prefix_length(text);
    unsigned long size = prefix ? strtoul(text + (*text == '-'), NULL, 10) : 8;
    bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
    struct note_argument argument = {
        .size = is_word ? (uint8_t)size : 8,
        .is_float = prefix && text[prefix - 2] == 'f' && (size == 4 || size == 8),
    };
    const struct location blank = {
        .size = argument.size,
        .is_signed = prefix && *text == '-' && !argument.is_float,
        .base = REGISTER_NONE,
        .index = REGISTER_NONE,
    };
    argument.location = blank;

    struct error why;
    if (is_word ? operand_locate(text + prefix, object, note->address, &argument.location, &why)
                : fail(&why, "its size is not 1, 2, 4 or 8 bytes"))
        return argument;
    argument.location = blank;
    argument.location.kind = LOCATION_UNREADABLE;
    argument.location.reason = arena_printf(arena, "arg%zu of %s:::%s is %s, and %s", index,
                                            note->provider, note->name, text, why.message);
    make_printable((char *)argument.location.reason);
    return argument;
}

note_argument_list note_arguments(const struct note *note, const struct object *object,
                                  struct arena *arena)
{
    note_argument_list arguments = {0};
    /* Old versions of the header wrote a colon for no arguments. */
    const char *rest = strcmp(note->arguments, ":") == 0 ? "" : note->arguments;
    while (*(rest += strspn(rest, " "))) {
        size_t length = argument_length(rest);
        const char *text = arena_strndup(arena, rest, length);
        VECTOR_PUSH_IN(arena, &arguments,
                       read_argument(text, arguments.count, note, object, arena));
        rest += length;
    }
    return arguments;
}
