/* Hands the command line's scripts and clauses to the compiler. */
#pragma once

#include "runtime/cli/arguments.h"
#include "runtime/session/script.h"

/* Adds the paths of its .d files, by name. A folder that cannot be read has none. */
void inputs_list_folder(const char *folder, struct arena *arena, string_list *paths);
/* Reads the .d files of the -L folders. */
bool inputs_parse_libraries(struct script *script, const struct arguments *arguments,
                            struct error *error);
bool inputs_parse(struct script *script, const struct arguments *arguments,
                  const struct flagged_text *input, struct error *error);
/*
 * After all others: the runtimes' files that the script can need, as far as is known. `paths`
 * starts as {0}, and keeps track for a later call.
 */
bool inputs_parse_runtimes(struct script *script, string_list *paths, struct error *error);

typedef VECTOR(char) text_buffer;

/* The text of a script file, on the heap. Free it either way. */
bool inputs_read(const struct arguments *arguments, const char *path, bool uses_cpp,
                 text_buffer *text, struct error *error);
