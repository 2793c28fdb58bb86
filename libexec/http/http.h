/*
 * The HTTP server behind --metrics. It is a module because libmicrohttpd brings GnuTLS, which would
 * cost every run a millisecond and 3 MB. It has no thread: it works when run() is called.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HTTP_MODULE_FILE "http/http.so"
#define HTTP_MODULE_SYMBOL "http_module"

struct http_answer {
    unsigned status;
    const char *type;
    char *body; /* from malloc(); the server frees it */
    size_t length;
};

/* Answers GET and HEAD. `accept` is the header, or "". */
struct http_site {
    struct http_answer (*answer)(struct http_site *site, const char *path, const char *accept);
};

struct MHD_Daemon;

struct http_module {
    /* Takes over a listening socket, unless it fails and gives NULL. */
    struct MHD_Daemon *(*start)(int socket, struct http_site *site);
    /* Readable when run() has work. */
    int (*fd)(struct MHD_Daemon *daemon);
    /* Never waits. Gives the nanoseconds within which it must be called again. */
    int64_t (*run)(struct MHD_Daemon *daemon);
    void (*stop)(struct MHD_Daemon *daemon);
};
