#include "runtime/symbols/identity.h"

#include "runtime/symbols/unwinding.h"
#include "runtime/target/process.h"

#include <stdio.h>
#include <string.h>

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_NAME = 2,
    STAT_START_TIME = 22,
    STAT_CODE_START = 26,
    STAT_CODE_END,
    STAT_STACK_START,
};

/* The name may hold any character, but nothing after it holds a bracket. */
static bool read_stat(pid_t thread, uint64_t fields[STAT_STACK_START + 1])
{
    char text[2048] = "";
    FILE *file = process_open_stream(thread, "stat");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *at = strrchr(text, ')');
    for (int field = STAT_NAME + 1; at && field <= STAT_STACK_START; field++)
        if ((at = strchr(at + 1, ' ')))
            fields[field] = strtoull(at, NULL, 10);
    return fields[STAT_STACK_START];
}

static bool is_line_of(const char *line, const char *label)
{
    return strncmp(line, label, strlen(label)) == 0;
}

/* Gives the kilobytes of code. */
static uint64_t read_status(struct identity *identity)
{
    FILE *file = process_open_stream(identity->thread, "status");
    if (!file)
        return 0;
    uint64_t code_size = 0;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        const char *last = strrchr(line, '\t');
        uint64_t number = last ? strtoull(last, NULL, 10) : 0;
        if (is_line_of(line, "Uid:"))
            identity->user = (uid_t)number;
        else if (is_line_of(line, "NStgid:"))
            identity->own_pid = (pid_t)number;
        else if (is_line_of(line, "VmExe:") || is_line_of(line, "VmLib:"))
            code_size += number;
    }
    free(line);
    fclose(file);
    return code_size;
}

bool identity_read(pid_t pid, struct identity *identity)
{
    *identity = (struct identity){.pid = pid, .thread = process_live_thread(pid), .own_pid = pid};
    uint64_t fields[STAT_STACK_START + 1] = {0};
    uint64_t code_size = read_status(identity);
    identity->is_alive = code_size;
    if (!read_stat(identity->thread, fields))
        return false;
    identity->started_at = fields[STAT_START_TIME];
    identity->signature = space_signature(fields[STAT_STACK_START], fields[STAT_CODE_START],
                                          fields[STAT_CODE_END], code_size * 1024 >> PAGE_BITS);
    return code_size;
}
