#include "runtime/target/maps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool take_number(char **text, int base, char follower, uint64_t *value)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, text, base);
    return *(*text)++ == follower;
}

/* start-end rwxp offset major:minor inode path */
bool maps_parse_line(char *text, struct maps_line *line)
{
    static const char deleted[] = " (deleted)";
    if (!take_number(&text, 16, '-', &line->start) || !take_number(&text, 16, ' ', &line->end) ||
        line->end <= line->start || strnlen(text, 5) < 5)
        return false;
    line->is_executable = text[2] == 'x';
    text += 5;
    uint64_t device;
    if (!take_number(&text, 16, ' ', &line->file_offset) || !take_number(&text, 16, ':', &device) ||
        !take_number(&text, 16, ' ', &device) || !take_number(&text, 10, ' ', &line->inode))
        return false;
    text += strspn(text, " ");
    size_t length = strlen(text);
    line->is_deleted =
        length > strlen(deleted) && strcmp(text + length - strlen(deleted), deleted) == 0;
    if (line->is_deleted)
        text[length - strlen(deleted)] = '\0';
    line->path = text;
    return true;
}
