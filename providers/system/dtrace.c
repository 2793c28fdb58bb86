/* The dtrace provider: BEGIN, END and ERROR. */
#include "providers/provider.h"

#include <string.h>

static const struct fixed_probe {
    const char *name;
    uint32_t id;
    struct site site;
} probes[] = {
    {"BEGIN", PROBE_ID_BEGIN, {.kind = SITE_BEGIN}},
    {"END", PROBE_ID_END, {.kind = SITE_END}},
    {"ERROR", PROBE_ID_ERROR, {.kind = SITE_ERROR}},
};

static bool match_dtrace(struct match *match, struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(probes); at++) {
        struct offer offer = {
            .parts[PART_NAME] = probes[at].name, .data = &probes[at].site, .id = probes[at].id};
        if (match_accepts(match, "", probes[at].name) && !match_offer(match, &offer, error))
            return false;
    }
    return true;
}

static bool owns(const char *const *patterns)
{
    for (size_t at = 0; at < COUNT_OF(probes); at++)
        if (strcmp(patterns[PART_NAME], probes[at].name) == 0)
            return true;
    return false;
}

const struct provider dtrace_provider = {
    .name = "dtrace",
    .match = match_dtrace,
    .owns = owns,
};
