/* Machine code, as the pid provider follows it. */
#include "tests/fuzz/hosts.h"
#include "tests/fuzz/probes.h"

static void choose_windows(struct host *host, const struct object *object)
{
    add_section(host, object, ".text");
    add_section(host, object, ".rodata");
    add_section(host, object, ".eh_frame_hdr");
}

static void read_object(const struct object *object)
{
    check_probes(object, "pid1", "", false);
}
