/* The notes of static probes, their arguments, and our own note of types. */
#include "tests/fuzz/hosts.h"
#include "tests/fuzz/probes.h"

static void choose_windows(struct host *host, const struct object *object)
{
    add_section(host, object, ".note.stapsdt");
    add_section(host, object, ".note.dtracy");
}

static void read_object(const struct object *object)
{
    check_probes(object, "", "", true);
}
