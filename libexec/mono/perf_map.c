#include "libexec/mono/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int perf_map_create(void)
{
    const char *variable = getenv("DTRACY_PID");
    pid_t tracer = variable ? (pid_t)strtol(variable, NULL, 10) : 0;
    if (tracer > 0 && kill(tracer, 0) != 0 && errno == ESRCH)
        return -1;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    /* What is there is left from an earlier process with this id. */
    unlink(path);
    int map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (map < 0)
        fprintf(stderr, "dtracy: Mono's frames will have no names: cannot create %s: %m\n", path);
    else if (tracer > 0)
        dprintf(map, PERF_MAP_MARK "%d\n", tracer);
    return map;
}

void perf_map_add(int map, const void *code, size_t size, const char *owner, const char *name)
{
    char line[2048];
    snprintf(line, sizeof line - 1, "%" PRIxPTR " %zx %s%s%s", (uintptr_t)code, size,
             owner ? owner : "", owner ? ":" : "", name);
    size_t length = strlen(line);
    for (char *newline = line; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    line[length++] = '\n';
    /* One write, so that lines do not mix. On a full disk, the frame is shown by its address. */
    (void)!write(map, line, length);
}
