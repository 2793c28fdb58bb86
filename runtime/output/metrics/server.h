/* The socket that --metrics listens on, and its one page. One thread at a time uses it. */
#pragma once

#include "lang/support/error.h"
#include "runtime/output/writer.h"

/* Listens at [ADDR:]PORT, and says where on stderr: always if the port is 0, which is any. */
struct server *server_new(const char *address, bool is_quiet, struct error *error);
void server_free(struct server *server);

/* Writes OpenMetrics, or else the older text format of Prometheus. */
typedef void page_writer(void *context, struct writer *out, bool is_openmetrics);

/* Readable when server_serve() has work. */
int server_fd(const struct server *server);
/* Never waits. Gives the nanoseconds within which it must be called again. */
int64_t server_serve(struct server *server, page_writer *put_page, void *context);
