#include "lang/support/spelling.h"

#include "lang/support/util.h"

#include <string.h>

enum {
    LONGEST_COMPARED = 96
};

size_t distance_between(const char *a, const char *b)
{
    size_t length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t column = 0; column <= length; column++)
        row[column] = column;
    for (size_t at = 0; a[at] && at < LONGEST_COMPARED; at++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            size_t changed = diagonal + (a[at] != b[column - 1]);
            diagonal = row[column];
            row[column] = LESSER(changed, LESSER(row[column], row[column - 1]) + 1);
        }
    }
    return row[length];
}
