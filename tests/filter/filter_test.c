#include "libexec/filter/filter.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static const char *const spaces[] = {"", "Shop", "Shop.Till"};
static const char *const types[] = {"Cart", "CartLine", "Café"};
static const char *const methods[] = {"Add", "AddAll", ".ctor"};
static const char *const assemblies[] = {"app", "all-in", "System.Core"};

/* The model works on indexes into the lists above, where ANY leaves a part open. */
enum {
    ANY = -1,
    PART_COUNT = 5,
    CHOICES = 3,
};

enum part {
    SPACE,
    TYPE,
    METHOD,
    ASSEMBLY,
    ROLE, /* 1 for the program's methods, 2 for wrappers */
};

struct rule {
    int parts[PART_COUNT];
    bool excludes, is_for_exceptions;
};

static const char *full_name(char buffer[static 64], const int *parts)
{
    snprintf(buffer, 64, "%s%s%s", spaces[parts[SPACE]], parts[SPACE] ? "." : "",
             types[parts[TYPE]]);
    return buffer;
}

static struct rule write_term(struct random *random, FILE *spec, bool may_exclude)
{
    int picks[PART_COUNT];
    for (int i = 0; i < PART_COUNT; i++)
        picks[i] = (int)random_below(random, CHOICES);
    int space = picks[SPACE], type = picks[TYPE], method = picks[METHOD];
    int loose_space = space ? space : ANY;
    char buffer[64];
    const char *name = full_name(buffer, picks);
    bool excludes = may_exclude && random_below(random, 2);
    fprintf(spec, "%s%s", random_below(random, 4) ? "" : " ", excludes ? "-" : "");

#define TERM(text, ...) \
    return fprintf text, (struct rule){{__VA_ARGS__}, excludes, is_for_exceptions}
    uint64_t form = random_below(random, may_exclude ? 12 : 10);
    bool is_for_exceptions = form >= 10;
    switch (form) {
    case 0:
        TERM((spec, "all"), ANY, ANY, ANY, ANY, ANY);
    case 1:
        TERM((spec, "program"), ANY, ANY, ANY, ANY, 1);
    case 2:
        TERM((spec, "wrapper"), ANY, ANY, ANY, ANY, 2);
    case 3:
        TERM((spec, "%s", assemblies[picks[ASSEMBLY]]), ANY, ANY, ANY, picks[ASSEMBLY], ANY);
    case 4:
        TERM((spec, "N:%s", spaces[space]), space, ANY, ANY, ANY, ANY);
    case 5:
        TERM((spec, "T:%s", name), space, type, ANY, ANY, ANY);
    case 6:
        TERM((spec, "M:%s:%s", name, methods[method]), loose_space, type, method, ANY, ANY);
    case 7:
        TERM((spec, "M::%s", methods[method]), ANY, ANY, method, ANY, ANY);
    case 8:
        TERM((spec, "M:%s::*", name), loose_space, type, ANY, ANY, ANY);
    case 9:
        TERM((spec, "R:^%s[:,]{1,2}(,|%s)\\,?$", name, methods[method]), space, type, method, ANY,
             ANY);
    case 10:
        TERM((spec, "E:%s", name), loose_space, type, ANY, ANY, ANY);
    default:
        TERM((spec, "E:all"), ANY, ANY, ANY, ANY, ANY);
    }
#undef TERM
}

static bool model_selects(const struct rule *rules, size_t count, const int *parts,
                          bool is_exception)
{
    bool is_selected = is_exception;
    for (size_t i = 0; i < count; i++)
        is_selected &= !rules[i].is_for_exceptions || rules[i].excludes;
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        bool matches = rule->is_for_exceptions == is_exception;
        for (int i = 0; i < PART_COUNT; i++)
            matches &= rule->parts[i] == ANY || rule->parts[i] == parts[i];
        if (matches)
            is_selected = !rule->excludes;
    }
    return is_selected;
}

static void agrees_with_the_model(struct random *random)
{
    struct rule rules[6];
    size_t count = 1 + random_below(random, COUNT_OF(rules)), size = 0;
    char *spec = NULL, message[FILTER_MESSAGE_SIZE], buffer[64];
    FILE *out = open_memstream(&spec, &size);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        rules[i] = write_term(random, out, i > 0);
    }
    fclose(out);
    struct filter *filter = filter_parse(spec, message);
    CHECK_THAT(filter, "%s", message);
    CHECK_INT(filter->count, count);

    for (int number = 0; number < 243; number++) {
        int parts[PART_COUNT];
        for (int i = 0, rest = number; i < PART_COUNT; i++, rest /= CHOICES)
            parts[i] = rest % CHOICES;
        struct filter_method method = {
            assemblies[parts[ASSEMBLY]],
            {spaces[parts[SPACE]], full_name(buffer, parts), types[parts[TYPE]], false},
            methods[parts[METHOD]],
            parts[ROLE] == 1,
            parts[ROLE] == 2,
        };
        CHECK_THAT(filter_selects_method(filter, &method) ==
                       model_selects(rules, count, parts, false),
                   "%s is wrong about %s:%s", spec, buffer, method.name);
        CHECK_THAT(filter_selects_exception(filter, &method.type) ==
                       model_selects(rules, count, parts, true),
                   "%s is wrong about the exception %s", spec, buffer);
    }
    filter_free(filter);
    free(spec);
}

static void parses_or_points(struct random *random)
{
    static const char letters[] = "MTRNE::,,-+*([{\\)]}a. \xc3";
    char spec[200] = "", message[FILTER_MESSAGE_SIZE] = "";
    for (size_t i = random_below(random, random_below(random, 8) ? 8 : sizeof spec); i--;)
        spec[i] = letters[random_below(random, sizeof letters - 1)];
    struct filter *filter = filter_parse(spec, message);
    CHECK_THAT(filter ? filter->count : message[strlen(message) - 1] == '^', "%s", spec);
    filter_free(filter);
}

static void points_at_the_place(void)
{
    static const struct {
        const char *spec, *caret, *reason;
    } cases[] = {
        {"all,,T:A", "    ^", "expected a term"},
        {"all,--T:A", "     ^", "expected a term"},
        {"T:Café,X:y", "       ^", "expected N:, T:"},
        {"M:Add", "  ^", "M::Method"},
        {"M:Cart:", "       ^", "method's name"},
        {"M:Cart:Add(int)", "          ^", "without parameters"},
        {"T:Shop.*", "       ^", "wildcards"},
        {"T:A T:B", "   ^", "commas"},
        {"all,T:", "      ^", "expected a name"},
        {"all,R:a(b", "         ^", "missing closing parenthesis"},
        {"E:all,-T:A", "      ^", "nothing to exclude"},
        {"disabled", "^", "no use"},
    };
    char message[FILTER_MESSAGE_SIZE], expected[100];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK(!filter_parse(cases[i].spec, message));
        CHECK_CONTAINS(message, cases[i].reason);
        snprintf(expected, sizeof expected, "\n    %s\n    %s", cases[i].spec, cases[i].caret);
        CHECK_STRING(strchr(message, '\n'), expected);
    }
    char long_spec[FILTER_MAX_LENGTH + 2] = "";
    CHECK(!filter_parse(memset(long_spec, 'a', FILTER_MAX_LENGTH + 1), message));
    CHECK_CONTAINS(message, "longer than");
}

static void shows_its_terms(void)
{
    char message[FILTER_MESSAGE_SIZE];
    struct filter *filter = filter_parse("+program, -M:Shop::Cart:add!\r\n", message);
    CHECK(filter && filter->count == 2);
    const struct filter_term *term = &filter->terms[1];
    CHECK(term->kind == FILTER_METHOD && term->excludes && term->offset == 11 &&
          term->length == 17);
    CHECK_STRING(term->name, "Shop::Cart");
    CHECK_STRING(term->method, "add!");
    filter_free(filter);

    filter = filter_parse("", message);
    CHECK(filter && filter->count == 1 && filter->terms[0].kind == FILTER_ALL);
    filter_free(filter);
}

int main(void)
{
    struct random random = random_seeded();
    for (int i = 0; i < 500; i++)
        agrees_with_the_model(&random);
    for (int i = 0; i < 20000; i++)
        parses_or_points(&random);
    points_at_the_place();
    shows_its_terms();
}
