/* Call frame information, and the PLT. */
#include "tests/fuzz/hosts.h"
#include "tests/stacks/rig.h"

static void choose_windows(struct host *host, const struct object *object)
{
    add_section(host, object, ".eh_frame");
    add_section(host, object, ".debug_frame");
    add_section(host, object, ".plt");
    add_section(host, object, ".rela.plt");
}

static void read_object(const struct object *object)
{
    check_unwinding(object);
}
