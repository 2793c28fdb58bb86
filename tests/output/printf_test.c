/* Random conversions give what libc's printf() gives. */
#include "runtime/output/printf.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    ROUNDS = 50000
};

struct trial {
    struct random random;
    struct arena arena;
    struct value values[3];
    size_t count;
    const char *ours;   /* the format so far */
    const char *theirs; /* the same with its amounts written out */
    char expected[1024];
};

static bool chance(struct trial *trial, uint64_t one_in)
{
    return random_below(&trial->random, one_in) == 0;
}

static void append(struct trial *trial, const char *ours, const char *theirs)
{
    trial->ours = arena_printf(&trial->arena, "%s%s", trial->ours, ours);
    trial->theirs = arena_printf(&trial->arena, "%s%s", trial->theirs, theirs);
}

static void add_amount(struct trial *trial, int sign)
{
    int amount = 1 + (int)random_below(&trial->random, 30);
    if (chance(trial, 2)) {
        const char *text = arena_printf(&trial->arena, "%d", amount);
        append(trial, text, text);
        return;
    }
    amount *= sign;
    trial->values[trial->count++] =
        (struct value){.type = type_integer(4, true), .word = (uint64_t)(int64_t)amount};
    append(trial, "*", arena_printf(&trial->arena, "%d", amount));
}

static void begin(struct trial *trial, const char *flags)
{
    trial->ours = trial->theirs = "<%%%";
    trial->count = 0;
    for (; *flags; flags++) {
        if (chance(trial, 3))
            append(trial, (char[]){*flags, 0}, (char[]){*flags, 0});
    }
    if (chance(trial, 2))
        add_amount(trial, chance(trial, 2) ? -1 : 1);
    if (chance(trial, 2)) {
        append(trial, ".", ".");
        add_amount(trial, 1);
    }
}

static void choose_integer(struct trial *trial)
{
    static const char *const lengths[] = {"hh", "h", "", "ll"};
    char letter = "diouxX"[random_below(&trial->random, 6)];
    size_t order = random_below(&trial->random, COUNT_OF(lengths));
    const struct type *type = type_integer(1U << order, chance(trial, 2));
    uint64_t bits = random_next(&trial->random) >> random_below(&trial->random, 64);
    uint64_t word = extend_bits(chance(trial, 2) ? bits : -bits, 8U << order, type->is_signed);
    bool has_length = order != 2 && chance(trial, 2);
    bool is_unsigned = strchr("di", letter) && !type->is_signed && !has_length;
    begin(trial, "-+ #0");
    append(trial, arena_printf(&trial->arena, "%s%c>", has_length ? lengths[order] : "", letter),
           arena_printf(&trial->arena, "%s%c>", lengths[order], is_unsigned ? 'u' : letter));
    trial->values[trial->count++] = (struct value){.type = type, .word = word};
    if (order == 3)
        snprintf(trial->expected, sizeof trial->expected, trial->theirs, (long long)word);
    else
        snprintf(trial->expected, sizeof trial->expected, trial->theirs, (int)word);
}

static void choose_float(struct trial *trial)
{
    static const struct type type = {.kind = TYPE_FLOAT, .size = sizeof(double)};
    const char letter[] = {"eEfgG"[random_below(&trial->random, 5)], '>', 0};
    double number = (double)(int32_t)random_next(&trial->random) /
                    (double)(1 + (random_next(&trial->random) >> random_below(&trial->random, 64)));
    begin(trial, "-+ #0");
    append(trial, letter, letter);
    struct value *value = &trial->values[trial->count++];
    *value = (struct value){.type = &type};
    memcpy(&value->word, &number, sizeof number);
    snprintf(trial->expected, sizeof trial->expected, trial->theirs, number);
}

static void choose_string(struct trial *trial)
{
    static const char words[] = "pack my box with five dozen jugs";
    const char *text = words + random_below(&trial->random, sizeof words);
    begin(trial, "-");
    append(trial, "s>", "s>");
    trial->values[trial->count++] =
        (struct value){.kind = VALUE_TEXT, .bytes = text, .length = strlen(text)};
    snprintf(trial->expected, sizeof trial->expected, trial->theirs, text);
}

int main(void)
{
    static void (*const choices[])(struct trial *) = {choose_integer, choose_integer, choose_float,
                                                      choose_string};
    struct trial trial = {.random = random_seeded()};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct error error;
        struct writer out = {0};
        choices[round % COUNT_OF(choices)](&trial);
        const struct format *format = format_parse(&trial.arena, trial.ours, &error);
        CHECK_THAT(format, "%s: %s", trial.ours, error.message);
        put_format(&out, format, trial.values, trial.count);
        CHECK_THAT(strcmp(writer_text(&out), trial.expected) == 0, "%s gives %s, but %s gives %s",
                   trial.ours, writer_text(&out), trial.theirs, trial.expected);
        writer_free(&out);
        arena_free(&trial.arena);
    }
    return 0;
}
