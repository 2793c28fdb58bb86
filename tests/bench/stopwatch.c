/*
 * Usage: stopwatch REPORT COMMAND...
 * Writes to REPORT the monotonic seconds of the command's last exec and of its end, and its peak
 * memory in KiB. Starting at the last exec leaves out a wrapper script.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A wrapper may have made a mount namespace; while we hold it, its undoing is not timed. */
static void hold_mounts(pid_t child)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/ns/mnt", child);
    if (open(path, O_RDONLY) < 0)
        err(1, "%s", path);
}

int main(int argc, char **argv)
{
    struct rusage usage = {0};
    double start = 0, end;
    int status = 0;
    pid_t child;
    FILE *report;

    if (argc < 3)
        errx(2, "usage: stopwatch REPORT COMMAND...");
    child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    signal(SIGINT, SIG_IGN);
    while (wait4(child, &status, 0, &usage) == child && WIFSTOPPED(status)) {
        long passed_on = WSTOPSIG(status);

        if (passed_on == SIGTRAP) { /* follows each exec */
            passed_on = 0;
            hold_mounts(child);
            start = now();
        }
        ptrace(PTRACE_CONT, child, NULL, passed_on);
    }
    end = now();
    report = fopen(argv[1], "w");
    if (!report || fprintf(report, "%f %f %ld\n", start, end, usage.ru_maxrss) < 0 ||
        fclose(report))
        err(1, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
