#include "runtime/bpf/bundles.h"

#include "lang/support/arena.h"
#include "lang/support/text.h"
#include "runtime/bpf/shared.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <unistd.h>

#define GROUP "dtracy"

struct bundles {
    int root;
    /* A shared lock on this keeps other tracers from removing what is not opened yet. */
    int definitions;
    char prefix[24];
    uint32_t count;
};

/* A mount that is in no namespace, and ends with its descriptor. */
static int mount_tracefs(void)
{
    int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
                   ? -1
                   : fsmount(context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return root;
}

struct bundles *bundles_new(void)
{
    uint64_t random = 0;
    int root = getentropy(&random, sizeof random) ? -1 : mount_tracefs();
    if (root < 0)
        return NULL;
    int definitions = openat(root, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions < 0) {
        close(root);
        return NULL;
    }
    struct bundles *bundles = allocated(calloc(1, sizeof *bundles));
    *bundles = (struct bundles){.root = root, .definitions = definitions};
    snprintf(bundles->prefix, sizeof bundles->prefix, "b%016" PRIx64 "_", random);
    return bundles;
}

/* The kernel refuses to remove an event that is open. */
static void remove_definitions(const struct bundles *bundles, const char *prefix)
{
    struct dirent **entries = NULL;
    int count = scandirat(bundles->root, "events/" GROUP, &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        if (starts_with(entries[i]->d_name, prefix))
            dprintf(bundles->definitions, "-:" GROUP "/%s\n", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

void bundles_free(struct bundles *bundles)
{
    if (!bundles)
        return;
    remove_definitions(bundles,
                       flock(bundles->definitions, LOCK_EX | LOCK_NB) ? bundles->prefix : "b");
    close(bundles->definitions);
    close(bundles->root);
    free(bundles);
}

static bool define_probe(const struct bundles *bundles, const struct uprobe_batch *batch,
                         uint32_t probe)
{
    return dprintf(bundles->definitions,
                   "p:" GROUP "/%s%" PRIu32 " %s:0x%" PRIx64 "(0x%" PRIx64 ")\n", bundles->prefix,
                   bundles->count, batch->path, batch->offsets[probe],
                   batch->semaphores ? batch->semaphores[probe] : 0) > 0;
}

static bool read_event_id(const struct bundles *bundles, uint64_t *id)
{
    char path[64];
    char text[24] = "";
    snprintf(path, sizeof path, "events/" GROUP "/%s%" PRIu32 "/id", bundles->prefix,
             bundles->count);
    int file = openat(bundles->root, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    *id = strtoull(text, NULL, 10);
    return is_read;
}

/* Takes into one bundle what it can of the probes that are left, and keeps the others there. */
static bool define_bundle(const struct bundles *bundles, int map, const struct uprobe_batch *batch,
                          uint32_t *left, uint32_t *left_count)
{
    struct bundle bundle;
    memset(&bundle, 0xff, sizeof bundle);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < *left_count; i++) {
        uint32_t probe = left[i];
        uint32_t *cookie = &bundle.cookies[batch->offsets[probe] % COUNT_OF(bundle.cookies)];
        if (*cookie != UINT32_MAX)
            left[kept++] = probe;
        else if (define_probe(bundles, batch, probe))
            *cookie = (uint32_t)batch->cookies[probe];
        else
            return false;
    }
    *left_count = kept;
    return !bpf_map_update_elem(map, &bundles->count, &bundle, BPF_ANY);
}

bool bundles_add(struct bundles *bundles, int map, const struct uprobe_batch *batch,
                 bundle_opener *open_bundle, void *context)
{
    uint32_t *left = allocated(calloc(batch->count, sizeof *left));
    for (uint32_t i = 0; i < batch->count; i++)
        left[i] = i;
    bool is_added = !TEMP_FAILURE_RETRY(flock(bundles->definitions, LOCK_SH));
    for (uint32_t left_count = batch->count; is_added && left_count; bundles->count++) {
        uint64_t id = 0;
        is_added = define_bundle(bundles, map, batch, left, &left_count) &&
                   read_event_id(bundles, &id) &&
                   open_bundle(context, id, BUNDLE_COOKIE | bundles->count);
    }
    int cause = errno;
    flock(bundles->definitions, LOCK_UN);
    free(left);
    errno = cause;
    return is_added;
}
