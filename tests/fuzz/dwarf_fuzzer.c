/* DWARF. The fuzzer sees our side alone: libdwarf runs in a child, which may crash. */
#include "tests/fuzz/hosts.h"
#include "tests/fuzz/probes.h"

static void choose_windows(struct host *host, const struct object *object)
{
    add_section(host, object, ".debug_info");
    add_section(host, object, ".debug_abbrev");
    add_section(host, object, ".debug_aranges");
    add_section(host, object, ".debug_loclists");
    add_section(host, object, ".debug_rnglists");
    add_section(host, object, ".debug_loc");
}

static void read_object(const struct object *object)
{
    check_probes(object, "pid1", "[er]*[yn]", true);
}
