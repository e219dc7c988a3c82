/* The benchmark's floor: what libmicrohttpd and libcurl cost when nothing is translated.
 *
 * Like the proxy, it gives each connection the same memory, holds a request's whole body before it
 * sends it on, passes headers both ways, and writes a stream's chunks straight to the socket. It
 * has no parsing, limits, timeouts or metrics, and exits on any failure, so it is of no other use.
 */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <err.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/heap.h"
#include "server/http/connection.h"
#include "upstream/pool.h"

enum { MAX_HEADERS = 32, INLINE_BODY = 12 * 1024 };

/* A client's connection, and its current request. */
struct client {
    struct MHD_Connection *mhd;
    int fd;
    CURL *handle; /* kept between requests, so that most options are set once */
    enum { BEGINNING, READING, WAITING, STREAM_BEGUN, STREAMING } stage;
    bool upstream_done;
    struct buf body;
    struct buf header_text;
    struct curl_slist header_lines[MAX_HEADERS];
    size_t header_count;
    struct headers reply_headers;
    struct buf reply;
};

static struct loop *loop;
static struct MHD_Daemon *mhd_daemon;
static CURLM *multi;
static const char *upstream_url;

static void run_daemon(void *unused) {
    (void)unused;
    MHD_UNSIGNED_LONG_LONG wait = 0;
    do
        MHD_run(mhd_daemon);
    while (MHD_get_timeout(mhd_daemon, &wait) == MHD_YES && wait == 0);
}

static struct task daemon_task = {.run = run_daemon};

static void on_daemon_ready(void *unused, int fd, uint32_t events) {
    (void)unused, (void)fd, (void)events;
    loop_defer(loop, &daemon_task);
}

static void resume(struct client *client) {
    MHD_resume_connection(client->mhd);
    loop_defer(loop, &daemon_task);
}

static bool is_passed_on(struct slice name) {
    return !slice_is_nocase(name, "host") && !slice_is_nocase(name, "content-length") &&
           !slice_is_nocase(name, "transfer-encoding");
}

static size_t take_reply_header(char *data, size_t unit, size_t size, void *context) {
    (void)unit;
    struct client *client = context;
    struct slice line = {data, size};
    struct slice name = slice_take_until(&line, ':');
    if (slice_is_nocase(name, "transfer-encoding")) {
        client->stage = STREAM_BEGUN;
        resume(client);
    } else if (is_passed_on(name)) {
        headers_add(&client->reply_headers, name, slice_trim(line));
    }
    return size;
}

static void send_chunk(const struct client *client, struct slice bytes) {
    static struct buf chunk;
    char size[] = "00000\r\n";
    for (size_t at = 0; at < 5; at++)
        size[4 - at] = "0123456789abcdef"[bytes.size >> 4 * at & 15];
    buf_set(&chunk, slice_of(size));
    buf_add(&chunk, bytes);
    buf_add_text(&chunk, "\r\n");
    if (send(client->fd, chunk.data, chunk.size, MSG_NOSIGNAL) != (ssize_t)chunk.size)
        errx(EXIT_FAILURE, "a client did not take a whole chunk");
}

static size_t take_reply_data(char *data, size_t unit, size_t size, void *context) {
    (void)unit;
    struct client *client = context;
    if (client->stage == STREAMING)
        send_chunk(client, (struct slice){data, size});
    else
        buf_add(&client->reply, (struct slice){data, size});
    return size;
}

static void run_multi(curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        char *private = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
        struct client *client = (struct client *)(void *)private;
        if (message->data.result != CURLE_OK)
            errx(EXIT_FAILURE, "%s", curl_easy_strerror(message->data.result));
        curl_multi_remove_handle(multi, client->handle);
        client->upstream_done = true;
        if (client->stage != STREAM_BEGUN)
            resume(client);
    }
}

static void on_multi_timeout(void *unused) {
    (void)unused;
    run_multi(CURL_SOCKET_TIMEOUT, 0);
}

static void on_upstream_ready(void *unused, int fd, uint32_t events) {
    (void)unused;
    run_multi(fd, events & EPOLLOUT ? CURL_CSELECT_OUT : CURL_CSELECT_IN);
}

/* An idle connection stays watched, which saves two system calls a request. */
static int set_watch(CURL *handle, curl_socket_t fd, int what, void *context, void *unused) {
    (void)handle, (void)context, (void)unused;
    bool writes = what == CURL_POLL_OUT || what == CURL_POLL_INOUT;
    loop_watch(loop, fd, EPOLLIN | (writes ? EPOLLOUT : 0U), on_upstream_ready, NULL);
    return 0;
}

static int close_socket(void *unused, curl_socket_t fd) {
    (void)unused;
    loop_unwatch(loop, fd);
    return close(fd);
}

/* With an upstream on loopback, only the timeouts that are due at once matter. */
static int set_timer(CURLM *curl, long milliseconds, void *unused) {
    (void)curl, (void)unused;
    static struct task immediate = {.run = on_multi_timeout};
    if (milliseconds == 0)
        loop_defer(loop, &immediate);
    return 0;
}

static enum MHD_Result take_request_header(void *context, enum MHD_ValueKind kind, const char *name,
                                           const char *value) {
    (void)kind;
    struct client *client = context;
    if (is_passed_on(slice_of(name))) {
        buf_add_text(&client->header_text, name);
        buf_add_text(&client->header_text, ": ");
        buf_add(&client->header_text, (struct slice){value, strlen(value) + 1});
        client->header_count++;
    }
    return client->header_count < MAX_HEADERS ? MHD_YES : MHD_NO;
}

static void send_upstream(struct client *client) {
    static struct curl_slist no_expect = {(char *)"Expect:", NULL};
    struct curl_slist *lines = &no_expect;
    MHD_get_connection_values(client->mhd, MHD_HEADER_KIND, take_request_header, client);
    char *text = client->header_text.data;
    for (size_t at = 0; at < client->header_count; at++, text += strlen(text) + 1) {
        client->header_lines[at] = (struct curl_slist){text, lines};
        lines = &client->header_lines[at];
    }
    size_t size = client->body.size;
    curl_easy_setopt(client->handle, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(client->handle, CURLOPT_POSTFIELDS, client->body.data);
    curl_easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(client->handle, CURLOPT_UPLOAD_BUFFERSIZE,
                     size <= INLINE_BODY ? 16 * 1024L : 512 * 1024L);
    curl_multi_add_handle(multi, client->handle);
}

/* libmicrohttpd sends a stream's first and last bytes, and send_chunk() those in between. */
static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    struct client *client = context;
    size_t size = MIN(client->reply.size, room);
    if (size) {
        memcpy(out, client->reply.data, size);
        buf_drop(&client->reply, size);
        return (ssize_t)size;
    }
    if (client->upstream_done)
        return MHD_CONTENT_READER_END_OF_STREAM;
    client->stage = STREAMING;
    MHD_suspend_connection(client->mhd);
    return 0;
}

static enum MHD_Result respond(struct client *client) {
    long status = 0;
    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    struct MHD_Response *response =
        client->stage == STREAM_BEGUN
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 1, read_stream, client, NULL)
            : MHD_create_response_from_buffer(client->reply.size, client->reply.data,
                                              MHD_RESPMEM_PERSISTENT);
    HEADERS_EACH(header, &client->reply_headers)
        MHD_add_response_header(response, header.name.data, header.value.data);
    enum MHD_Result result = MHD_queue_response(client->mhd, (unsigned)status, response);
    MHD_destroy_response(response);
    return result;
}

static struct client *client_of(struct MHD_Connection *mhd) {
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void begin_request(struct client *client) {
    const char *length =
        MHD_lookup_connection_value(client->mhd, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    buf_reserve(&client->body, length ? strtoul(length, NULL, 10) : 0);
    client->stage = READING;
}

static enum MHD_Result step(void *unused, struct MHD_Connection *mhd, const char *url,
                            const char *method, const char *version, const char *bytes,
                            size_t *size, void **request_context) {
    (void)unused, (void)url, (void)method, (void)version, (void)request_context;
    struct client *client = client_of(mhd);
    if (client->stage == BEGINNING) {
        begin_request(client);
    } else if (*size) {
        buf_add(&client->body, (struct slice){bytes, *size});
        *size = 0;
    } else if (client->stage == READING) {
        client->stage = WAITING;
        send_upstream(client);
        MHD_suspend_connection(mhd);
    } else {
        return respond(client);
    }
    return MHD_YES;
}

static void end_request(void *unused, struct MHD_Connection *mhd, void **request_context,
                        enum MHD_RequestTerminationCode code) {
    (void)unused, (void)request_context, (void)code;
    struct client *client = client_of(mhd);
    curl_multi_remove_handle(multi, client->handle); /* if the client has left */
    client->stage = BEGINNING;
    client->upstream_done = false;
    client->header_count = 0;
    buf_free(&client->body);
    buf_clear(&client->header_text);
    buf_clear(&client->reply_headers.packed);
    buf_clear(&client->reply);
}

static struct client *client_new(struct MHD_Connection *mhd) {
    struct client *client = NEW(struct client);
    client->mhd = mhd;
    client->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    CURL *handle = client->handle = alloc_checked(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_URL, upstream_url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 4096L);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, client);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_reply_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, client);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, client);
    return client;
}

static void on_connection(void *unused, struct MHD_Connection *mhd, void **socket_context,
                          enum MHD_ConnectionNotificationCode code) {
    (void)unused;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *socket_context = client_new(mhd);
        return;
    }
    struct client *client = *socket_context;
    curl_easy_cleanup(client->handle);
    buf_free(&client->header_text);
    headers_free(&client->reply_headers);
    buf_free(&client->reply);
    alloc_free(client);
}

int main(int argc, char **argv) {
    uint64_t port = 0;
    if (argc != 3 || !slice_to_uint(slice_of(argv[1]), &port) || port > UINT16_MAX)
        errx(EXIT_FAILURE, "usage: floor PORT UPSTREAM_URL");
    upstream_url = argv[2];
    heap_init(SIZE_MAX);
    upstream_init();
    alloc_reset_cache(true);
    loop = alloc_checked(loop_new());

    multi = alloc_checked(curl_multi_init());
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 10000L);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    /* clang-format off */
    mhd_daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, step, NULL,
        MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, 10000U,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_END);
    /* clang-format on */
    if (!mhd_daemon)
        err(EXIT_FAILURE, "cannot listen on port %s", argv[1]);
    loop_watch(loop, MHD_get_daemon_info(mhd_daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN,
               on_daemon_ready, NULL);
    loop_run(loop);
}
