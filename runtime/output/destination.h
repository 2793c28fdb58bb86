/* The file that output goes to, which freopen() can change. */
#pragma once

#include "lang/support/error.h"
#include "runtime/output/writer.h"

struct destination {
    struct writer out;
    int first_fd;
    bool is_standard_output;
};

/* Keeps a copy of the descriptor. A failure shows in out.error. */
void destination_open(struct destination *destination, int fd);
void destination_close(struct destination *destination);

/* Appends to the file from now on; "" is the first file again. */
bool destination_reopen(struct destination *destination, const char *path, struct error *error);
void destination_truncate(struct destination *destination);
/* The standard output for a command: it follows freopen() if the tracer's own does. */
int destination_for_command(const struct destination *destination);
