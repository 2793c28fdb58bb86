/* See ../bundles.h. */
#include "runtime/bpf/routines/base.h"

extern char bundles[]; /* a map */

/* The cookie that the probe at this address would have in an event of its own. */
ROUTINE(own_cookie, u64 cookie, u64 address)
{
    u32 key = cookie;
    const struct bundle *bundle =
        cookie & BUNDLE_COOKIE ? bpf_map_lookup_elem(bundles, &key) : NULL;
    return bundle ? bundle->cookies[address % COUNT_OF(bundle->cookies)] : cookie;
}
