#include "libexec/mono/tuning.h"

#include "libexec/mono/text.h"

#include <argz.h>
#include <mono/jit/jit.h>
#include <mono/utils/mono-publib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As in argz.h: each word ends with a zero. */
struct words {
    char *text;
    size_t size;
};

#define WORDS_EACH(word, words) \
    for (char *(word) = NULL; ((word) = argz_next((words).text, (words).size, word));)

/* Mono's options, in the order in which it reads them. It has no call that tells them. */
static struct words given_options(void)
{
    struct words words = {0};
    const char *variable = getenv("MONO_ENV_OPTIONS");
    char *copy = strdup(variable ? variable : ""), *rest = copy;
    for (char *word; (word = strsep(&rest, " \t\n'\""));)
        if (*word == '-')
            argz_add(&words.text, &words.size, word);
    free(copy);

    FILE *line = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    size_t size = 0;
    for (bool skips = true;
         line && getdelim(&word, &size, 0, line) > 0 && (skips || *word == '-');) {
        if (!skips)
            argz_add(&words.text, &words.size, word);
        skips = !skips && strcmp(word, "--config") == 0;
    }
    free(word);
    if (line)
        fclose(line);
    return words;
}

/* Setting the mode aborts if an option has set it, and would undo --interpreter. */
void tuning_ignore_aot_images(void)
{
    bool may_set = true;
    struct words options = given_options();
    WORDS_EACH (option, options) {
        if (!starts_with(option, "--full-aot") && !starts_with(option, "--hybrid-aot") &&
            !starts_with(option, "--llvmonly") && !starts_with(option, "--interp"))
            continue;
        fprintf(stderr, "dtracy: under mono %s, some calls and frames go unseen\n", option);
        may_set = false;
    }
    free(options.text);
    if (may_set)
        mono_jit_set_aot_mode(MONO_AOT_MODE_NONE);
}

/* Mono starts again from its defaults, so the user's choices are repeated. */
void tuning_call_intrinsics(void)
{
    struct words options = given_options();
    char **chosen = calloc(argz_count(options.text, options.size) + 1, sizeof *chosen);
    int count = 0;
    if (chosen) {
        WORDS_EACH (option, options)
            if (starts_with(option, "-O=") || starts_with(option, "--optimize="))
                chosen[count++] = option;
        chosen[count++] = "-O=-intrins";
        mono_jit_parse_options(count, chosen);
    }
    free(chosen);
    free(options.text);
}

void tuning_keep_frame_pointers(void)
{
    mono_jit_parse_options(1, (char *[]){"--disable_omit_fp"});
}
