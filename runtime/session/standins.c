#include "runtime/session/standins.h"

#include "libexec/python/standin.h"

#include <string.h>

static bool has_loader(const struct script *script, pid_t pid)
{
    VECTOR_EACH (module, &script->modules)
        if (module->pid == pid && is_loader(module->object))
            return true;
    return false;
}

void standins_add(struct script *script, struct target *target, const char *path)
{
    pid_t pid = target_pid(target);
    struct error ignored;
    /* The loader would split such a path. */
    if (strpbrk(path, " :") || !has_loader(script, pid))
        return;
    const struct object *library = object_open(script->objects, path, path, &ignored);
    if (!library || !object_symbol_named(library, STEP_DOWN_SYMBOL))
        return;
    const char *others = target_getenv(target, STANDIN_VARIABLE);
    target_setenv(target, STANDIN_VARIABLE,
                  others ? arena_printf(&script->arena, "%s:%s", others, path) : path);
    VECTOR_PUSH_IN(&script->arena, &script->standins, {.pid = pid, .library = library});
}

static bool withholds(struct standin *standin, const struct binding *binding)
{
    if (!standin->library || binding->pid != standin->pid || !binding->site->is_switch ||
        (standin->withheld.object && standin->withheld.object != binding->site->object))
        return false;
    standin->withheld = *binding->site;
    return true;
}

void standins_withhold(struct script *script, binding_list *bindings)
{
    VECTOR_EACH (standin, &script->standins) {
        size_t kept = 0;
        VECTOR_EACH (binding, bindings)
            if (!withholds(standin, binding))
                bindings->items[kept++] = *binding;
        bindings->count = kept;
    }
}

bool standins_watch(struct script *script, struct hold *hold, struct error *error)
{
    VECTOR_EACH (standin, &script->standins)
        if (!hold_at(hold, standin->library,
                     object_symbol_named(standin->library, STEP_DOWN_SYMBOL)->address, standin->pid,
                     error))
            return false;
    return true;
}

static bool is_missing(struct script *script, const struct standin *standin)
{
    module_list modules = {0};
    struct error ignored;
    bool is_there = false;
    script_read_modules(script, standin->pid, &modules, &ignored);
    VECTOR_EACH (module, &modules)
        is_there |= module->object == standin->library;
    VECTOR_FREE(&modules);
    return !is_there;
}

static bool ends_its_work(struct script *script, const struct standin *standin,
                          const struct hold_request *request)
{
    if (request->kind == REQUEST_LOST)
        return true;
    if (request->kind != REQUEST_LOAD || (pid_t)request->pid != standin->pid)
        return false;
    /* The news of an exec comes before the loader has run, and it alone has no ticket. */
    return request->subject == STEP_DOWN_TOKEN || (request->ticket && is_missing(script, standin));
}

bool standins_serve(struct script *script, struct links *links, const struct hold_request *request,
                    struct error *error)
{
    VECTOR_EACH (standin, &script->standins) {
        if (!standin->library || !ends_its_work(script, standin, request))
            continue;
        standin->library = NULL;
        const struct site *site = &standin->withheld;
        struct uprobe_batch batch = {.offsets = &site->file_offset,
                                     .semaphores = &site->semaphore_offset,
                                     .count = 1,
                                     .pid = links_scope(standin->pid)};
        if (site->object && !links_add_idle(links, site->object, batch, error))
            return false;
    }
    return true;
}
