#include "lang/compiler.h"
#include "tests/providers/support.h"

static struct probe_description describe(const char *provider, const char *function,
                                         const char *name)
{
    return (struct probe_description){.parts = {provider, "", function, name}};
}

static const struct probe *only_probe(struct catalog *catalog, struct probe_description description)
{
    probe_list found = {0};
    struct error error;
    CHECK(catalog_match_system(catalog, &description, &found, &error));
    CHECK_THAT(found.count == 1, "%zu probes are named %s", found.count, description.parts[3]);
    const struct probe *probe = found.items[0];
    VECTOR_FREE(&found);
    return probe;
}

static void check_timers(struct catalog *catalog)
{
    const int64_t second = 1000000000;
    const struct {
        const char *name;
        int64_t interval;
    } timers[] = {
        {"tick-4", second / 4},        {"tick-4hz", second / 4},      {"tick-200000ns", 200000},
        {"tick-300000nsec", 300000},   {"tick-200us", 200000},        {"tick-300usec", 300000},
        {"tick-2ms", 2000000},         {"profile-3msec", 3000000},    {"tick-2s", 2 * second},
        {"tick-3SEC", 3 * second},     {"tick-1m", 60 * second},      {"tick-2min", 120 * second},
        {"tick-1h", 3600 * second},    {"tick-2hour", 7200 * second}, {"tick-1d", 86400 * second},
        {"tick-1day", 86400 * second},
    };
    for (size_t at = 0; at < COUNT_OF(timers); at++) {
        const struct probe *probe = only_probe(catalog, describe("", "", timers[at].name));
        CHECK_INT(probe->sites[0].value, timers[at].interval);
        CHECK_INT(probe->sites[0].kind, *timers[at].name == 't' ? SITE_TICK : SITE_PROFILE);
        CHECK(probe == only_probe(catalog, describe("profile", "", timers[at].name)));
    }
}

static void check_reach(struct catalog *catalog, const char *provider, const char *name,
                        enum reach reach, pid_t pid)
{
    struct probe_description description = describe(provider, "", name);
    pid_t found = 0;
    CHECK_THAT(catalog_reach(catalog, &description, &found) == reach && found == pid,
               "%s:::%s reaches the wrong processes", provider, name);
}

static void check_reaches(struct catalog *catalog)
{
    catalog_add_target(catalog, 5000001);
    check_reach(catalog, "php75000001", "", REACH_ONE, 5000001);
    check_reach(catalog, "", "BEGIN", REACH_NONE, 0);
    check_reach(catalog, "", "tick-1s", REACH_NONE, 0);
    check_reach(catalog, "syscall", "", REACH_NONE, 0);
    check_reach(catalog, "lockstat", "", REACH_NONE, 0);
    check_reach(catalog, "", "tick-done", REACH_TARGETS, 0);
    check_reach(catalog, "ruby", "", REACH_TARGETS, 0);
    check_reach(catalog, "python3", "", REACH_TARGETS, 0);
    check_reach(catalog, "hotspot*", "", REACH_ALL, 0);
    char provider[32];
    snprintf(provider, sizeof provider, "hotspot%d", getpid());
    check_reach(catalog, provider, "", REACH_ONE, getpid());
}

static bool expects_later(struct catalog *catalog, const char *provider)
{
    struct probe_description description = describe(provider, "", "");
    return catalog_expects_later(catalog, &description);
}

int main(void)
{
    static const char text[] = "provider hotspot { late(); probe gc__end(); };";
    struct options options;
    options_init(&options);
    struct compiler *compiler = compiler_new(NULL, &options, NULL, 0);
    struct compiler_input input = {.name = "test", .text = text, .length = sizeof text - 1};
    struct error error;
    CHECK(compiler_parse(compiler, &input, &error));
    struct catalog *catalog = catalog_new(compiler_program(compiler));
    check_timers(catalog);
    check_reaches(catalog);
    CHECK_INT(only_probe(catalog, describe("", "", "ERROR"))->id, 3);
    CHECK(only_probe(catalog, describe("syscall", "rexit", "entry")) ==
          only_probe(catalog, describe("syscall", "exit_g*", "entry")));
    CHECK(expects_later(catalog, "hotspot1234") && expects_later(catalog, "hotspot*"));
    CHECK(!expects_later(catalog, "") && !expects_later(catalog, "demo1234"));
    catalog_free(catalog);
    compiler_free(compiler);
    return 0;
}
