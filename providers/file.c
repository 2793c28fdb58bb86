#include "providers/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_handle(int root, const char *path)
{
    if (root == AT_FDCWD)
        return open(path, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

int file_open_regular(int root, const char *path)
{
    int handle = open_handle(root, path);
    if (handle < 0)
        return -1;
    int fd = -1;
    struct stat status;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
        /* Without O_NONBLOCK, a lease on the file would hold us. */
        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    } else {
        errno = ENOEXEC;
    }
    int cause = errno;
    close(handle);
    errno = cause;
    return fd;
}
