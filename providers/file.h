/* Opens files whose paths a traced process chose. */
#pragma once

/*
 * Opens a regular file for reading, and never a FIFO, a device or a file of /proc or /sys, which
 * can block or act. `root` is a directory that stands for "/", also in symbolic links, or AT_FDCWD
 * for ours. Returns -1 with errno set; ENOEXEC means that it is not a regular file.
 */
int file_open_regular(int root, const char *path);
/* Likewise for a path within a folder, which no link may lead out of. */
int file_open_beneath(int root, const char *folder, const char *path);

/* A handle, for use as a base of paths, to a folder under `root`. Returns -1 with errno set. */
int file_open_folder(int root, const char *path);
