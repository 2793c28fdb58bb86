#include "libexec/http/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONNECTIONS = 64,
    IDLE_SECONDS = 30,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
};

static enum MHD_Result respond(struct MHD_Connection *connection, struct http_answer answer)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer.length, answer.body, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(answer.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    struct http_site *site = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond(connection,
                       (struct http_answer){MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", NULL, 0});
    const char *accept =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT);
    return respond(connection, site->answer(site, path, accept ? accept : ""));
}

static struct MHD_Daemon *start(int socket, struct http_site *site)
{
    return MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, handle, site, MHD_OPTION_LISTEN_SOCKET,
                            socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
}

static int fd_of(struct MHD_Daemon *daemon)
{
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static int64_t run(struct MHD_Daemon *daemon)
{
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    MHD_run(daemon);
    if (MHD_get_timeout(daemon, &milliseconds) != MHD_YES)
        return INT64_MAX;
    return (int64_t)milliseconds * NANOSECONDS_PER_MILLISECOND;
}

const struct http_module http_module = {start, fd_of, run, MHD_stop_daemon};
