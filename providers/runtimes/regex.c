#include "providers/runtimes/regex.h"

#include "lang/support/text.h"

#include <ctype.h>
#include <string.h>

enum {
    FIRST_CONTINUATION = 0x80,
    FIRST_LEAD = 0xc0,
    LAST_LEAD = 0xf7,
    UNBOUNDED = -1,
    /* Repeats of empty groups take work, and make no state. */
    MAX_WORK = 64 * MAX_REGEX_STATES,
};

enum piece_kind {
    PIECE_STEP,
    PIECE_SEQUENCE,
    PIECE_CHOICE,
    PIECE_REPEAT,
};

struct piece {
    enum piece_kind kind;
    struct regex_state state; /* of a step */
    VECTOR(const struct piece *) parts;
    long least, most;
};

/* After a refusal, the cursor rests at the end of a text. */
struct parser {
    struct arena *arena;
    const char *cursor;
    const char *refused; /* where, or NULL */
    struct regex *regex;
    size_t work;
};

static void refuse(struct parser *parser, const char *place)
{
    parser->refused = parser->refused ? parser->refused : place;
    parser->cursor = "";
}

static bool accept(struct parser *parser, const char *text)
{
    return skip_start(&parser->cursor, text);
}

static struct piece *new_piece(struct parser *parser, enum piece_kind kind,
                               const struct piece *first, const struct piece *second)
{
    struct piece *piece = ARENA_NEW(parser->arena, struct piece);
    piece->kind = kind;
    if (first)
        VECTOR_PUSH_IN(parser->arena, &piece->parts, first);
    if (second)
        VECTOR_PUSH_IN(parser->arena, &piece->parts, second);
    return piece;
}

static struct piece *new_step(struct parser *parser, enum regex_step step)
{
    struct piece *piece = new_piece(parser, PIECE_STEP, NULL, NULL);
    piece->state.step = step;
    return piece;
}

static void add_range(struct byte_set *set, unsigned first, unsigned last)
{
    for (unsigned byte = first; byte <= last; byte++)
        set->words[byte / 64] |= 1ULL << byte % 64;
}

static struct piece *new_range(struct parser *parser, unsigned first, unsigned last)
{
    struct piece *piece = new_step(parser, REGEX_BYTE);
    add_range(&piece->state.bytes, first, last);
    return piece;
}

/* One character. In the set, the bytes beyond ASCII are all there or all absent. */
static struct piece *new_character(struct parser *parser, struct byte_set set)
{
    struct piece *ascii = new_step(parser, REGEX_BYTE);
    ascii->state.bytes = (struct byte_set){{set.words[0], set.words[1]}};
    if (!byte_set_has(&set, FIRST_LEAD))
        return ascii;
    struct piece *rest = new_piece(parser, PIECE_REPEAT,
                                   new_range(parser, FIRST_CONTINUATION, FIRST_LEAD - 1), NULL);
    rest->most = UNBOUNDED;
    return new_piece(
        parser, PIECE_CHOICE, ascii,
        new_piece(parser, PIECE_SEQUENCE, new_range(parser, FIRST_LEAD, LAST_LEAD), rest));
}

/* \d, \w, \s and their opposites */
static bool accept_kind(struct parser *parser, struct byte_set *set)
{
    if (parser->cursor[0] != '\\' || !parser->cursor[1] || !strchr("dwsDWS", parser->cursor[1]))
        return false;
    int letter = (unsigned char)parser->cursor[1];
    parser->cursor += 2;
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        bool is_member =
            byte < FIRST_CONTINUATION && (tolower(letter) == 'd'   ? isdigit(byte)
                                          : tolower(letter) == 's' ? isspace(byte)
                                                                   : isalnum(byte) || byte == '_');
        if (is_member == (islower(letter) != 0))
            add_range(set, (unsigned)byte, (unsigned)byte);
    }
    return true;
}

/* An ASCII character, or escaped punctuation. */
static unsigned parse_ascii(struct parser *parser)
{
    const char *start = parser->cursor;
    bool is_escaped = accept(parser, "\\");
    unsigned byte = (unsigned char)*parser->cursor;
    if (!byte || byte >= FIRST_CONTINUATION || (is_escaped && isalnum((int)byte)))
        refuse(parser, start);
    else
        parser->cursor++;
    return byte;
}

/* set: [ ^ ] { kind | ascii [ - ascii ] } ] */
static struct piece *parse_set(struct parser *parser)
{
    struct byte_set set = {0};
    bool is_negated = accept(parser, "^");
    do {
        if (parser->cursor[0] == '[' && parser->cursor[1] == ':')
            refuse(parser, parser->cursor);
        if (accept_kind(parser, &set))
            continue;
        unsigned first = parse_ascii(parser);
        bool is_range = strncmp(parser->cursor, "-]", 2) != 0 && accept(parser, "-");
        add_range(&set, first, is_range ? parse_ascii(parser) : first);
    } while (!parser->refused && !accept(parser, "]"));
    for (size_t at = 0; is_negated && at < COUNT_OF(set.words); at++)
        set.words[at] = ~set.words[at];
    return new_character(parser, set);
}

static struct piece *parse_literal(struct parser *parser)
{
    if ((unsigned char)*parser->cursor < FIRST_LEAD) {
        unsigned byte = parse_ascii(parser);
        return new_range(parser, byte, byte);
    }
    struct piece *bytes = new_piece(parser, PIECE_SEQUENCE, NULL, NULL);
    do {
        unsigned byte = (unsigned char)*parser->cursor++;
        VECTOR_PUSH_IN(parser->arena, &bytes->parts, new_range(parser, byte, byte));
    } while (((unsigned char)*parser->cursor & FIRST_LEAD) == FIRST_CONTINUATION);
    return bytes;
}

static struct piece *parse_choice(struct parser *parser);

/* atom: ( [ ?: ] choice ) | [ set | kind | . | ^ | $ | literal */
static struct piece *parse_atom(struct parser *parser)
{
    struct byte_set set = {0};
    if (accept(parser, "(?:") || (!strchr("?*", parser->cursor[1]) && accept(parser, "("))) {
        struct piece *group = parse_choice(parser);
        accept(parser, ")");
        return group;
    }
    if (accept(parser, "["))
        return parse_set(parser);
    if (accept(parser, "^"))
        return new_step(parser, REGEX_START);
    if (accept(parser, "$"))
        return new_step(parser, REGEX_END);
    if (accept(parser, ".")) {
        add_range(&set, 0, '\n' - 1);
        add_range(&set, '\n' + 1, UINT8_MAX);
        return new_character(parser, set);
    }
    if (accept_kind(parser, &set))
        return new_character(parser, set);
    if (strchr("(*+?{", *parser->cursor))
        refuse(parser, parser->cursor);
    return parse_literal(parser);
}

static long parse_count(struct parser *parser)
{
    char *end = NULL;
    if (!isdigit((unsigned char)*parser->cursor))
        return UNBOUNDED;
    long count = strtol(parser->cursor, &end, 10);
    parser->cursor = end;
    return count;
}

/* repeat: atom [ ( * | + | ? | { count [ , [ count ] ] } ) [ ? ] ] */
static struct piece *parse_repeat(struct parser *parser)
{
    struct piece *atom = parse_atom(parser);
    const char *sign = parser->cursor;
    if (!*sign || !strchr("*+?{", *sign))
        return atom;
    parser->cursor++;
    struct piece *repeat = new_piece(parser, PIECE_REPEAT, atom, NULL);
    repeat->least = *sign == '+';
    repeat->most = *sign == '?' ? 1 : UNBOUNDED;
    if (*sign == '{') {
        repeat->least = parse_count(parser);
        repeat->most = accept(parser, ",") ? parse_count(parser) : repeat->least;
        if (repeat->least == UNBOUNDED || !accept(parser, "}"))
            refuse(parser, sign);
    }
    /* Whether there is a match does not depend on greed. */
    accept(parser, "?");
    return repeat;
}

/* choice: { repeat } { | { repeat } } */
static struct piece *parse_choice(struct parser *parser)
{
    struct piece *choice = new_piece(parser, PIECE_CHOICE, NULL, NULL);
    do {
        struct piece *sequence = new_piece(parser, PIECE_SEQUENCE, NULL, NULL);
        while (!strchr("|)", *parser->cursor))
            VECTOR_PUSH_IN(parser->arena, &sequence->parts, parse_repeat(parser));
        VECTOR_PUSH_IN(parser->arena, &choice->parts, sequence);
    } while (accept(parser, "|"));
    return choice;
}

static size_t add_state(struct parser *parser, struct regex_state state)
{
    VECTOR_PUSH_IN(parser->arena, &parser->regex->states, state);
    return parser->regex->states.count - 1;
}

static size_t add_fork(struct parser *parser, size_t next, size_t other)
{
    return add_state(parser, (struct regex_state){REGEX_FORK, .next = next, .other = other});
}

static bool is_too_large(const struct parser *parser)
{
    return parser->regex->states.count > MAX_REGEX_STATES || parser->work > MAX_WORK;
}

static size_t add_piece(struct parser *parser, const struct piece *piece, size_t next);

static size_t add_repeat(struct parser *parser, const struct piece *repeat, size_t next)
{
    const struct piece *body = repeat->parts.items[0];
    size_t first = next;
    if (repeat->most == UNBOUNDED) {
        first = add_fork(parser, next, next);
        size_t again = add_piece(parser, body, first);
        parser->regex->states.items[first].other = again;
    }
    for (long count = repeat->least; count < repeat->most && !is_too_large(parser); count++)
        first = add_fork(parser, add_piece(parser, body, first), next);
    for (long count = 0; count < repeat->least && !is_too_large(parser); count++)
        first = add_piece(parser, body, first);
    return first;
}

/* Gives the state that reads the piece and then goes on to `next`. */
static size_t add_piece(struct parser *parser, const struct piece *piece, size_t next)
{
    parser->work++;
    if (piece->kind == PIECE_STEP)
        return add_state(parser,
                         (struct regex_state){piece->state.step, piece->state.bytes, next, 0});
    if (piece->kind == PIECE_REPEAT)
        return add_repeat(parser, piece, next);
    size_t first = next;
    for (size_t at = piece->parts.count; at--;) {
        bool is_choice = piece->kind == PIECE_CHOICE;
        size_t part = add_piece(parser, piece->parts.items[at], is_choice ? next : first);
        first = is_choice && at + 1 < piece->parts.count ? add_fork(parser, part, first) : part;
    }
    return first;
}

bool regex_parse(const char *pattern, struct arena *arena, struct regex *regex, struct error *error)
{
    struct parser parser = {.arena = arena, .cursor = pattern, .regex = regex};
    const struct piece *whole = parse_choice(&parser);
    if (parser.refused)
        return fail(error, "the kernel's matcher lacks the construct at '%s'", parser.refused);
    *regex = (struct regex){0};
    regex->first = add_piece(&parser, whole, add_state(&parser, (struct regex_state){0}));
    return !is_too_large(&parser) || fail(error, "it is too large for the kernel's matcher");
}
