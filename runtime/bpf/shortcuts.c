#include "runtime/bpf/shortcuts.h"

#include "runtime/bpf/shared.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CPUID_FEATURES = 7,
    GET_SHADOW_STACK_STATUS = 0x5005, /* ARCH_SHSTK_STATUS, which is newer than Debian 12 */
};

/* The careful one costs reading the kernel's types. */
const char *shortcuts_routine(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    uint64_t status = 0;
    bool may_have_shadow_stack = syscall(SYS_arch_prctl, GET_SHADOW_STACK_STATUS, &status) == 0 &&
                                 __get_cpuid_count(CPUID_FEATURES, 0, &a, &b, &c, &d) &&
                                 c & bit_SHSTK;
    return may_have_shadow_stack ? "take_shortcut_carefully" : "take_shortcut";
}

static uint64_t cookie_of(const struct site *site)
{
    const struct shortcut *shortcut = &site->shortcut;
    union packed_shortcut packed = {0};
    packed.offset = shortcut->offset;
    packed.place_in_page = site->file_offset;
    packed.length = shortcut->length;
    packed.target = packed.source = REGISTER_COUNT;
    if (shortcut->kind == SHORTCUT_SET) {
        packed.is_narrow = shortcut->size < sizeof(uint64_t);
        packed.target = shortcut->target;
        packed.source = shortcut->source == REGISTER_NONE ? REGISTER_COUNT : shortcut->source;
    } else if (shortcut->kind != SHORTCUT_SKIP) {
        packed.is_return = shortcut->kind == SHORTCUT_RETURN;
        packed.is_indirect = true;
        packed.target = REGISTER_IP;
        packed.source = packed.is_return ? REGISTER_SP : REGISTER_IP;
    }
    return packed.cookie;
}

bool shortcuts_attach(struct links *links, int program, const binding_list *bindings,
                      struct error *error)
{
    struct arena arena = {0};
    uint64_t *offsets = ARENA_ARRAY(&arena, uint64_t, bindings->count);
    uint64_t *cookies = ARENA_ARRAY(&arena, uint64_t, bindings->count);
    struct uprobe_batch batch = {.offsets = offsets, .cookies = cookies};
    bool is_attached = true;
    VECTOR_EACH (binding, bindings) {
        const struct site *site = binding->site;
        if (site->shortcut.kind) {
            offsets[batch.count] = site->file_offset;
            cookies[batch.count++] = cookie_of(site);
        }
        const struct binding *next = binding + 1;
        if (!batch.count || (next < bindings->items + bindings->count &&
                             next->site->object == site->object && next->pid == binding->pid))
            continue;
        batch.pid = binding->pid;
        is_attached = is_attached && links_add_uprobes(links, program, site->object, batch, error);
        batch.count = 0;
    }
    arena_free(&arena);
    return is_attached;
}
