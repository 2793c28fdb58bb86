/* The syscall provider: the entry to each system call, and the return from it. */
#include "providers/provider.h"
#include "providers/x86/syscalls.h"

#include <string.h>

static const struct call {
    int number; /* negative if it never happens */
    const char *name;
} calls[] = {
#define X(number, name) {number, #name},
    SYSCALLS(X)
#undef X
};

/* Only 32-bit Solaris programs made these, but scripts name them beside stat and its kin. */
static const struct call absent_calls[] = {{-1, "xstat"}, {-1, "lxstat"}, {-1, "fxstat"}};

/* Another name gives the same probe, and no glob matches it, so that nothing fires twice. */
static const struct {
    const char *other, *name;
} aliases[] = {
    /* Oracle DTrace, which uses the names of the kernel's functions. */
    {"newstat", "stat"},
    {"newlstat", "lstat"},
    {"newfstat", "fstat"},
    {"newuname", "uname"},
    {"sendfile64", "sendfile"},
    {"umount", "umount2"},
    /* Solaris. */
    {"exec", "execve"},
    {"exece", "execve"},
    {"rexit", "exit_group"},
    {"lwp_exit", "exit"},
    {"fork1", "fork"},
    {"forkall", "fork"},
    {"gtime", "time"},
    {"yield", "sched_yield"},
    {"fdsync", "fsync"},
    {"pollsys", "ppoll"},
    {"so_socket", "socket"},
    {"so_socketpair", "socketpair"},
    {"sigaction", "rt_sigaction"},
    {"sigprocmask", "rt_sigprocmask"},
    {"sigsuspend", "rt_sigsuspend"},
    {"sigpending", "rt_sigpending"},
    {"pread", "pread64"},
    {"pwrite", "pwrite64"},
    {"llseek", "lseek"},
    {"open64", "open"},
    {"openat64", "openat"},
    {"creat64", "creat"},
    {"stat64", "stat"},
    {"lstat64", "lstat"},
    {"fstat64", "fstat"},
    {"fstatat", "newfstatat"},
    {"fstatat64", "newfstatat"},
    {"mmap64", "mmap"},
    {"getrlimit64", "getrlimit"},
    {"setrlimit64", "setrlimit"},
};

static const enum cpu_register argument_registers[] = {SYSCALL_ARGUMENT_REGISTERS};

enum {
    ARGUMENT_COUNT = COUNT_OF(argument_registers)
};

/* What all the probes share. */
struct shared {
    struct location arguments[ARGUMENT_COUNT];
    struct signature entry, return_;
};

static const struct shared *shared_of(struct provider_context *context)
{
    if (context->state)
        return context->state;
    struct shared *shared = context->state = ARENA_NEW(context->arena, struct shared);
    for (uint32_t at = 0; at < ARGUMENT_COUNT; at++) {
        shared->arguments[at] = (struct location){
            .kind = LOCATION_REGISTER,
            .size = 8,
            .base = argument_registers[at],
            .index = REGISTER_NONE,
        };
        struct argument argument = {.type = type_integer(8, true), .raw_index = at};
        VECTOR_PUSH_IN(context->arena, &shared->entry.arguments, argument);
    }
    VECTOR_PUSH_IN(context->arena, &shared->return_.arguments, shared->entry.arguments.items[0]);
    return shared;
}

static bool offer_call(struct match *match, const struct call *call, struct error *error)
{
    static const char *const names[] = {"entry", "return"};
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        struct offer offer = {
            .parts = {[PART_FUNCTION] = call->name, [PART_NAME] = names[at]},
            .data = call,
            .id = call->number < 0 ? 0 : PROBE_ID_FIRST_SYSCALL + 2 * call->number + (uint32_t)at,
        };
        if (pattern_matches(match->patterns[PART_NAME], names[at]) &&
            !match_offer(match, &offer, error))
            return false;
    }
    return true;
}

static const char *without_alias(const char *function)
{
    for (size_t at = 0; at < COUNT_OF(aliases); at++)
        if (strcmp(function, aliases[at].other) == 0)
            return aliases[at].name;
    return function;
}

/* Otherwise `read:entry` would have every process searched, and watched for new libraries. */
static bool owns(const char *const *patterns)
{
    const char *name = patterns[PART_NAME];
    if (*patterns[PART_MODULE] || (strcmp(name, "entry") != 0 && strcmp(name, "return") != 0))
        return false;
    const char *function = without_alias(patterns[PART_FUNCTION]);
    for (size_t at = 0; at < COUNT_OF(calls); at++)
        if (strcmp(function, calls[at].name) == 0)
            return true;
    return false;
}

static bool match_syscall(struct match *match, struct error *error)
{
    const char *function = without_alias(match->patterns[PART_FUNCTION]);
    for (size_t at = 0; at < COUNT_OF(absent_calls); at++)
        if (strcmp(function, absent_calls[at].name) == 0)
            return offer_call(match, &absent_calls[at], error);
    for (size_t at = 0; at < COUNT_OF(calls); at++)
        if (pattern_matches(function, calls[at].name) && !offer_call(match, &calls[at], error))
            return false;
    return true;
}

static bool is_entry(const struct probe *probe)
{
    return strcmp(probe->parts[PART_NAME], "entry") == 0;
}

static bool find_sites(struct provider_context *context, struct probe *probe, const void *data,
                       UNUSED struct error *error)
{
    const struct call *call = data;
    struct site site = {.kind = SITE_SYSCALL_RETURN, .value = call->number};
    if (is_entry(probe)) {
        site.kind = SITE_SYSCALL_ENTRY;
        site.arguments = shared_of(context)->arguments;
        site.argument_count = ARGUMENT_COUNT;
    }
    probe->sites = arena_copy(context->arena, &site, sizeof site);
    probe->site_count = call->number >= 0;
    return true;
}

static const struct signature *signature(struct provider_context *context,
                                         const struct probe *probe, UNUSED const void *data)
{
    const struct shared *shared = shared_of(context);
    return is_entry(probe) ? &shared->entry : &shared->return_;
}

const struct provider syscall_provider = {
    .name = "syscall",
    .module = "vmlinux",
    .match = match_syscall,
    .find_sites = find_sites,
    .signature = signature,
    .owns = owns,
};
