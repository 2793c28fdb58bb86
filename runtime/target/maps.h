/* The text of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
    uint64_t start, end, file_offset, inode;
    bool is_executable, is_deleted;
    const char *path; /* without " (deleted)"; "" or a name in brackets if there is no file */
};

/* The line has no newline. It is changed, and the path points into it. */
bool maps_parse_line(char *text, struct maps_line *line);
