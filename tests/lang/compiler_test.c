#include "tests/lang/rig.h"

static size_t count_of(const struct code *code, enum opcode opcode)
{
    size_t count = 0;
    VECTOR_EACH (instruction, &code->instructions)
        count += instruction->opcode == opcode;
    return count;
}

static struct compilation accepted(const char *text, const struct signature *signature)
{
    struct compilation result = compile(text, signature);
    CHECK_THAT(result.is_accepted, "%s", result.error.message);
    return result;
}

static void expect_refusal(const char *text, const struct signature *signature, const char *message)
{
    struct compilation result = compile(text, signature);
    CHECK(!result.is_accepted);
    CHECK_CONTAINS(result.error.message, message);
    compiler_free(result.compiler);
}

static void an_error_shows_its_place(void)
{
    static const char message[] =
        "test.d, line 3: [D_IDENT_UNDEF] oops has not been declared or assigned\n"
        "    \tprintf(\"é %d\", oops);\n"
        "    \t               ^";
    expect_refusal("BEGIN\n{\n\tprintf(\"é %d\", oops);\n}\n", NULL, message);
    expect_refusal("\xef\xbb\xbf#!/usr/bin/dtracy -s\r\nBEGIN {\r\n\tprintf(\"é %d\", oops);\r\n}",
                   NULL, message);
    expect_refusal("# 40 \"other.h\"\n\nint int;", NULL, "other.h, line 41: ");
}

static void pragmas_survive_line_ends(void)
{
    struct compilation result =
        accepted("#pragma D option strsize=1k\r\nBEGIN { }\r\n#pragma D option quiet", NULL);
    const struct options *options = &compiler_program(result.compiler)->options;
    CHECK(options->quiet && options->strsize == 1024);
    compiler_free(result.compiler);
}

static char *repeated(struct arena *arena, const char *piece, size_t count)
{
    char *text = arena_alloc(arena, strlen(piece) * count + 1);
    for (char *end = text; count > 0; count--)
        end = stpcpy(end, piece);
    return text;
}

static void nesting_is_limited(void)
{
    static const char *const shapes[][5] = {
        {"BEGIN { x = ", "(", "pid", ")", "; }"},
        {"BEGIN { x = ", "-~", "pid", "", "; }"},
        {"BEGIN { x = ", "pid + ", "1", "", "; }"},
        {"BEGIN { x = ", "pid && ", "1", "", "; }"},
        {"BEGIN { x = ", "pid ? 1 : ", "2", "", "; }"},
        {"BEGIN { ", "x = ", "1", "", "; }"},
        {"BEGIN { x = ", "strjoin(\"a\", ", "execname", ")", "; }"},
        {"BEGIN { ", "if (pid) ", "x = 1;", "", " }"},
        {"BEGIN { ", "{", "", "}", " }"},
        {"int ", "(*", "x", ")", ";"},
        {"int ", "*", "x", "", ";"},
        {"", "struct { ", "int a;", "} a;", ""},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *const *shape = shapes[i];
        for (size_t depth = 300; depth < 100000; depth *= 3) {
            struct arena arena = {0};
            const char *text =
                arena_printf(&arena, "%s%s%s%s%s", shape[0], repeated(&arena, shape[1], depth),
                             shape[2], repeated(&arena, shape[3], depth), shape[4]);
            struct compilation result = compile(text, NULL);
            CHECK(depth != 300 || result.is_accepted);
            CHECK(depth <= MAX_NESTING || strstr(result.error.message, "1000 levels"));
            compiler_free(result.compiler);
            arena_free(&arena);
        }
    }
}

static void expansion_is_limited(void)
{
    struct arena arena = {0};
    const char *doubling = "inline int i0 = pid;";
    for (int i = 1; i < 60; i++)
        doubling =
            arena_printf(&arena, "%s inline int i%d = i%d + i%d;", doubling, i, i - 1, i - 1);
    expect_refusal(doubling, NULL, "operations");
    expect_refusal(arena_printf(&arena,
                                "inline int twice[int x] = x + x; BEGIN { trace(%spid%s); }",
                                repeated(&arena, "twice[", 60), repeated(&arena, "]", 60)),
                   NULL, "operations");
    expect_refusal(repeated(&arena, "        ", MAX_SCRIPT_SIZE / 8 + 1), NULL, "at most 16 MB");
    arena_free(&arena);
}

static void what_is_known_is_not_recorded(void)
{
    struct compilation result =
        accepted("a /pid == 7 && arg0/ { @[\"kind\", 1 + 2, probefunc, tid] = count(); }", NULL);
    const struct code *code = result.last_code;
    const struct instruction *update = &code->instructions.items[code->instructions.count - 1];
    const struct field *keys = update->update->keys.items;
    CHECK(code->has_only_pid && code->only_pid == 7 && !code->records);
    CHECK(keys[0].form == FIELD_KNOWN_STRING && keys[1].word == 3 && keys[2].form == FIELD_PROBE);
    CHECK_INT(update->list.count, 1);
    CHECK_INT(count_of(code, OP_CALL), 0);
    compiler_free(result.compiler);
}

static void shared_counters_change_in_one_step(void)
{
    struct compilation result = accepted(
        "struct { int n[2]; } s; char c; a { x++; c -= 2; s.n[arg0] += self->n++; t[pid]--; }",
        NULL);
    CHECK_INT(count_of(result.last_code, OP_FETCH_ADD), 3);
    CHECK_INT(count_of(result.last_code, OP_GET_ADD), 2);
    CHECK_INT(count_of(result.last_code, OP_STORE) + count_of(result.last_code, OP_PUT), 0);
    compiler_free(result.compiler);
}

static void temporaries_are_reused(void)
{
    struct arena arena = {0};
    struct compilation result = accepted(
        arena_printf(&arena, "a { trace(%sexecname%s); %s }", repeated(&arena, "toupper(", 50),
                     repeated(&arena, ")", 50), repeated(&arena, "trace(execname);", 50)),
        NULL);
    CHECK_INT(result.last_code->temporaries_size, 2 * STRING_ROOM(DEFAULT_STRSIZE));
    compiler_free(result.compiler);
    arena_free(&arena);
}

static void a_provider_gives_signatures(void)
{
    struct compilation provider =
        accepted("struct sale { long cents; };"
                 "provider shop {"
                 "  probe sale__done(struct sale *sale, const char *item, void *task)"
                 "    : (string item, struct sale *sale, psinfo_t *task, long twice = 2 * arg0);"
                 "};\n#pragma D attributes Evolving/Evolving/Common provider shop args\n",
                 NULL);
    const struct probe_declaration *probe =
        compiler_program(provider.compiler)->declarations.items[0];
    const struct signature *signature = &probe->presented;
    CHECK_STRING(probe->name, "sale-done");
    CHECK(probe->raw.arguments.count == 3 && signature->arguments.items[0].raw_index == 1);

    struct compilation user = accepted("END { printa(\"%s %d %@d\", @); }"
                                       "a { this->sale = args.sale; @[args[0], args.task->pr_pid] "
                                       "= sum(this->sale->cents + args.twice); }",
                                       signature);
    const struct clause *clause = user.last_code->clause;
    struct signature equal = *signature;
    CHECK(clause_uses_signature(clause));
    CHECK(compiler_code(user.compiler, clause, &equal, &user.error) == user.last_code);
    CHECK(!compiler_code(user.compiler, clause, &probe->raw, &user.error));
    CHECK_INT(compiler_program(user.compiler)->aggregations.items[0]->key_types.items[0]->kind,
              TYPE_STRING);
    compiler_free(user.compiler);

    expect_refusal("a { trace(args.price); }", signature, "it has item, sale, task, twice");
    expect_refusal("a { self->item = args.item; }", signature, "declare item as string");
    compiler_free(provider.compiler);
}

static void options_check_their_values(void)
{
    struct options options;
    struct error error;
    int64_t interval;
    options_init(&options);
    CHECK(options_set(&options, "bufsize", "4m", &error) && options.bufsize == 4 << 20);
    CHECK(options_set(&options, "switchrate", "10hz", &error) && options.switchrate == 100000000);
    CHECK(options_set(&options, "cleanrate", "101hz", &error));
    CHECK(!options_set(&options, "bufsize", "99999999999t", &error));
    CHECK(!options_set(&options, "strsize", "1m", &error) && options.strsize == DEFAULT_STRSIZE);
    CHECK(!options_set_running(&options, "strsize", "64", &error));
    CHECK(options_set_running(&options, "quiet", NULL, &error) && options.quiet);
    CHECK(parse_interval("2min", &interval) && interval == 120000000000);
    CHECK(!parse_interval("0", &interval) && !parse_interval("5 ms", &interval));
}

int main(void)
{
    an_error_shows_its_place();
    pragmas_survive_line_ends();
    nesting_is_limited();
    expansion_is_limited();
    what_is_known_is_not_recorded();
    shared_counters_change_in_one_step();
    temporaries_are_reused();
    a_provider_gives_signatures();
    options_check_their_values();
    return 0;
}
