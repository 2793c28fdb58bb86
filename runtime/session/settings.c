#include "runtime/session/settings.h"

#include "providers/runtimes/facts.h"
#include "runtime/paths.h"
#include "runtime/target/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* What ends a path in a list of options or of folders. None of those lists has quotes. */
static const char path_ends[] = " \t\n:,=";

static const char *helper_path(const struct setting_context *context, const char *name)
{
    const char *path = own_path(context->arena, FOLDER_LIBEXEC, name);
    if (!strpbrk(path, path_ends))
        return path;
    /* Our descriptor gives the folder another name for as long as we run. */
    char *folder = arena_strndup(context->arena, path, strlen(path) - strlen(name));
    int fd = open(folder, O_PATH | O_CLOEXEC);
    return fd < 0 ? path : arena_printf(context->arena, "/proc/%d/fd/%d/%s", getpid(), fd, name);
}

static bool accept(const char **text, const char *word)
{
    bool is_there = strncmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static const char *expanded(const struct setting_context *context, const char *text)
{
    struct arena *arena = context->arena;
    const char *done = "";
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        const char *value = "", *rest = dollar + 1;
        if (accept(&rest, "libexec/")) {
            size_t length = strcspn(rest, path_ends);
            value = helper_path(context, arena_strndup(arena, rest, length));
            rest += length;
        } else if (accept(&rest, "methods")) {
            value = context->methods;
        } else if (!accept(&rest, "target")) {
            value = "$";
        } else if (!context->is_shared) {
            value = arena_printf(arena, "%d", target_pid(context->target));
        }
        done = arena_printf(arena, "%s%.*s%s", done, (int)(dollar - text), text, value);
        text = rest;
    }
    return arena_printf(arena, "%s%s", done, text);
}

static void change_variable(const struct fact *fact, const struct setting_context *context)
{
    const char *name = fact->texts.items[0];
    const char *value = expanded(context, fact->texts.items[1]);
    const char *old = target_getenv(context->target, name);
    if (old && *old && !fact_is(fact, FACT_SET))
        value = arena_printf(context->arena, "%s%c%s", old, fact_is(fact, FACT_PATH) ? ':' : ' ',
                             value);
    target_setenv(context->target, name, value);
}

void setting_turn_on(const struct fact *fact, const struct setting_context *context)
{
    bool uses_options = context->is_runtime && fact_find(fact, FACT_OPTION);
    VECTOR_EACH (step, &fact->facts) {
        if (uses_options && fact_is(step, FACT_OPTION))
            target_add_option(context->target, expanded(context, step->texts.items[0]));
        if (fact_is(step, FACT_SET) || fact_is(step, FACT_PATH) ||
            (!uses_options && fact_is(step, FACT_APPEND)))
            change_variable(step, context);
    }
}

static bool read_variable(pid_t pid, const struct site *site, const struct symbol *symbol,
                          struct object_cache *objects, uint64_t *value)
{
    mapping_list mappings = {0};
    struct error ignored;
    uint64_t in_file = 0;
    bool is_read = false;
    process_mappings(pid, objects, &mappings, &ignored);
    VECTOR_EACH (mapping, &mappings) {
        uint64_t distance = site->file_offset - mapping->file_offset;
        if (is_read || mapping->object != site->object ||
            distance >= mapping->end - mapping->start ||
            !object_address(site->object, site->file_offset, &in_file))
            continue;
        uint64_t address = mapping->start + distance - in_file + symbol->address;
        struct iovec ours = {value, LESSER(symbol->size, sizeof *value)};
        struct iovec theirs = {(void *)address, ours.iov_len};
        is_read = process_vm_readv(pid, &ours, 1, &theirs, 1, 0) > 0;
    }
    VECTOR_FREE(&mappings);
    return is_read;
}

static bool file_holds(pid_t pid, const char *name, const char *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    char *word = NULL;
    size_t room = 0;
    bool holds = false;
    while (file && !holds && getdelim(&word, &room, '\0', file) > 0)
        holds = strstr(word, text) != NULL;
    free(word);
    if (file)
        fclose(file);
    return holds;
}

bool setting_is_on(const struct fact *fact, pid_t pid, const struct probe *probe,
                   struct object_cache *objects)
{
    /* This spares the search through a large runtime's symbols, and serves where it has none. */
    const struct fact *option = fact_find(fact, FACT_OPTION);
    if (option && (file_holds(pid, "cmdline", option->texts.items[0]) ||
                   file_holds(pid, "environ", option->texts.items[0])))
        return true;
    const struct fact *variable = fact_find(fact, FACT_VARIABLE);
    const struct symbol *symbol =
        variable ? object_symbol_named(probe->sites->object, variable->texts.items[0]) : NULL;
    uint64_t value = 0;
    if (!symbol || !read_variable(pid, probe->sites, symbol, objects, &value))
        return !option;
    bool has_mask = variable->texts.count > 1;
    return (has_mask ? value & strtoull(variable->texts.items[1], NULL, 0) : value) != 0;
}
