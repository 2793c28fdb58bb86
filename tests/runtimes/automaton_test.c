/* The kernel's matcher agrees with PCRE2 on random patterns, or refuses them. */
#include "lang/routines.h"
#include "providers/runtimes/automaton.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static const char *const syntax[] = {
    "a",    "b",    ":",      "é",    "1",      ".",      "\\.", "\\w", "\\W",    "\\d",    "\\S",
    "[ab]", "[^a]", "[a-c:]", "[]-]", "[^\\d]", "[\\W1]", "^",   "$",   "|",      "|",      "(",
    "(",    "(?:",  ")",      ")",    ")",      "*",      "+",   "?",   "*?",     "{2}",    "{1,2}",
    "{2,}", "++",   "\\b",    "\\1",  "(?=",    "{",      "]",   "[é]", "[\\w-]", "[a\\]]", "{0}",
};
static const char *const letters[] = {"a", "a", "b", "c", ":", ".", "1", "é", "€", "-", "]", " "};

static const char *joined(struct random *random, struct arena *arena, const char *const *words,
                          size_t word_count, size_t most)
{
    const char *text = "";
    for (size_t left = 1 + random_below(random, most); left; left--)
        text = arena_printf(arena, "%s%s", text, words[random_below(random, word_count)]);
    return text;
}

static bool recognizes(const uint8_t *table, const char *text)
{
    size_t state = AUTOMATON_START;
    for (size_t at = 0; at <= strlen(text) && state >= AUTOMATON_START; at++) {
        size_t column = table[text[at] ? (uint8_t)text[at] : AUTOMATON_END] - 1U;
        state = table[256 + column * table[0] + state - AUTOMATON_START];
    }
    return state == AUTOMATON_ACCEPTED;
}

static bool compare(struct random *random, struct arena *arena, pcre2_match_data *match)
{
    const char *pattern = joined(random, arena, syntax, COUNT_OF(syntax), 7);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF,
                                     &(int){0}, &(PCRE2_SIZE){0}, NULL);
    struct error error;
    const char *table = code ? automaton_for(pattern, arena, &error) : NULL;
    for (int round = 0; table && round < 100; round++) {
        const char *text = joined(random, arena, letters, COUNT_OF(letters), 6);
        bool matches = pcre2_match(code, (PCRE2_SPTR)text, strlen(text), 0, 0, match, NULL) >= 0;
        CHECK_THAT(recognizes((const uint8_t *)table, text) == matches, "%s on %s", pattern, text);
    }
    pcre2_code_free(code);
    return table != NULL;
}

int main(void)
{
    struct random random = random_seeded();
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    struct arena arena = {0};
    int compared = 0;
    for (int round = 0; round < 10000; round++) {
        compared += compare(&random, &arena, match);
        arena_free(&arena);
    }
    CHECK(compared > 2000);

    struct error error;
    CHECK(!automaton_for("((((){99}){99}){99}){99}", &arena, &error));
    CHECK_CONTAINS(error.message, "too large");
    arena_free(&arena);
    pcre2_match_data_free(match);
    return 0;
}
