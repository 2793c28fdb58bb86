/*
 * Usage: floor syscalls
 *        floor PID FILE OFFSET...
 * Attaches an empty eBPF program in the cheapest way there is, says "ready", and waits for SIGINT.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.6 has these; Debian 12's headers do not. */
enum {
    TRACE_UPROBE_MULTI = 48
};
struct uprobe_multi_link {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, uprobe_flags, pid, unused;
};

static int load_empty(enum bpf_prog_type type, int attach_type)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {.sz = sizeof options, .expected_attach_type = attach_type};
    int program = bpf_prog_load(type, "floor", "GPL", return_zero, 2, &options);

    if (program < 0)
        err(1, "cannot load the empty program");
    return program;
}

static long attach_to_sites(int count, char **words)
{
    uint64_t offsets[count];
    struct uprobe_multi_link link = {
        .program = load_empty(BPF_PROG_TYPE_KPROBE, TRACE_UPROBE_MULTI),
        .attach_type = TRACE_UPROBE_MULTI,
        .pid = strtoul(words[0], NULL, 0),
        .path = (uintptr_t)words[1],
        .offsets = (uintptr_t)offsets,
        .count = count,
    };

    for (int i = 0; i < count; i++)
        offsets[i] = strtoull(words[2 + i], NULL, 0);
    return syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link);
}

int main(int argc, char **argv)
{
    sigset_t interrupt;
    long link;

    if (argc > 3)
        link = attach_to_sites(argc - 3, argv + 1);
    else
        link = bpf_raw_tracepoint_open("sys_enter", load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT, 0));
    if (link < 0)
        err(1, "cannot attach");
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    puts("ready");
    fflush(stdout);
    return sigwaitinfo(&interrupt, NULL) != SIGINT;
}
