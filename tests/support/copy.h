/* A copy of an ELF file in memory, for a test to damage. */
#pragma once

#include "providers/object.h"
#include "tests/support/check.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

struct file_copy {
    int fd;
    char path[32];
    uint64_t size;
};

static inline const struct object *open_object(struct object_cache *cache, const char *path)
{
    struct error error;
    const struct object *object = object_open(cache, path, path, &error);
    CHECK_THAT(object, "%s", error.message);
    return object;
}

static inline struct file_copy copy_of(const struct object *object)
{
    struct file_copy copy = {.fd = memfd_create("copy", 0)};
    ssize_t size = sendfile(copy.fd, object_fd(object), &(off_t){0}, 1 << 30);
    CHECK(size > 0);
    copy.size = (uint64_t)size;
    snprintf(copy.path, sizeof copy.path, "/proc/self/fd/%d", copy.fd);
    return copy;
}

static inline void copy_put(const struct file_copy *copy, uint64_t offset, const void *bytes,
                            size_t size)
{
    CHECK_INT(pwrite(copy->fd, bytes, size, (off_t)offset), size);
}
