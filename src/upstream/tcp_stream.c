#include "upstream/tcp_stream.h"

#include <sys/epoll.h>

#include "base/buf.h"
#include "upstream/multi.h"
#include "upstream/trust.h"

enum { READ_SIZE = 16 * 1024, READS_PER_TURN = 64 };

struct tcp_stream {
    struct multi *multi; /* outlives each connection, since it caches the CA certificates */
    char *service;
    bool uses_tls;
    struct curl_slist *connect_to;
    char *ca_file;
    const struct tcp_events *events;
    void *context;

    struct job job;   /* `job.handle` is NULL while the stream is closed */
    curl_socket_t fd; /* CURL_SOCKET_BAD until it has connected */
    /* OpenSSL must be given the same buffer again after a write that would block. So `sending` does
     * not change until it has all been sent, and later bytes wait in `queued`. */
    struct buf sending;
    size_t sent;
    struct buf queued;
    CURLcode send_error;
    struct task resume;
    char curl_message[CURL_ERROR_SIZE];
};

void tcp_stream_close(struct tcp_stream *stream) {
    if (!stream->job.handle)
        return;
    job_remove(&stream->job);
    curl_easy_cleanup(stream->job.handle);
    stream->job.handle = NULL;
    curl_slist_free_all(stream->connect_to);
    stream->connect_to = NULL;
    stream->fd = CURL_SOCKET_BAD;
    buf_free(&stream->sending);
    buf_free(&stream->queued);
    stream->sent = 0;
    stream->send_error = CURLE_OK;
    task_cancel(&stream->resume);
}

static void fail(struct tcp_stream *stream, const char *cause) {
    tcp_stream_close(stream);
    stream->events->failed(stream->context, cause);
}

static void on_ready(void *context, int fd, uint32_t events);

/* A failure is reported later from the loop, since this also runs inside tcp_stream_write(), where
 * callbacks must not run. */
static void send_waiting(struct tcp_stream *stream) {
    CURLcode code = stream->send_error;
    while (code == CURLE_OK && (stream->sending.size || stream->queued.size)) {
        if (stream->sending.size == 0)
            stream->sending = buf_take(&stream->queued);
        size_t size = 0;
        code = curl_easy_send(stream->job.handle, stream->sending.data + stream->sent,
                              stream->sending.size - stream->sent, &size);
        stream->sent += size;
        if (stream->sent == stream->sending.size) {
            buf_free(&stream->sending);
            stream->sent = 0;
        }
    }
    loop_watch(stream->multi->loop, stream->fd, code == CURLE_AGAIN ? EPOLLIN | EPOLLOUT : EPOLLIN,
               on_ready, stream);
    if (code != CURLE_OK && code != CURLE_AGAIN) {
        stream->send_error = code;
        loop_defer(stream->multi->loop, &stream->resume);
    }
}

/* Reads until there is no more, because epoll cannot see what the TLS library has buffered. */
static void receive(struct tcp_stream *stream) {
    for (int reads = 0; stream->fd != CURL_SOCKET_BAD; reads++) {
        if (reads == READS_PER_TURN) {
            loop_yield(stream->multi->loop, &stream->resume);
            return;
        }
        char bytes[READ_SIZE];
        size_t size = 0;
        CURLcode code = curl_easy_recv(stream->job.handle, bytes, sizeof bytes, &size);
        if (code == CURLE_AGAIN)
            return;
        if (code != CURLE_OK || size == 0)
            fail(stream, "it closed the connection");
        else
            stream->events->data(stream->context, (struct slice){bytes, size});
    }
}

static void resume(void *context) {
    struct tcp_stream *stream = context;
    if (stream->send_error) {
        fail(stream, "it closed the connection");
        return;
    }
    send_waiting(stream);
    receive(stream);
}

static void on_ready(void *context, int fd, uint32_t events) {
    (void)fd, (void)events;
    resume(context);
}

static void on_connected(void *context, CURLcode result) {
    struct tcp_stream *stream = context;
    curl_easy_getinfo(stream->job.handle, CURLINFO_ACTIVESOCKET, &stream->fd);
    if (result != CURLE_OK)
        fail(stream, *stream->curl_message ? stream->curl_message : curl_easy_strerror(result));
    else if (stream->fd == CURL_SOCKET_BAD)
        fail(stream, "it closed the connection");
    else
        send_waiting(stream);
}

static bool is_ip_address(const char *authority) {
    return *authority == '[' || !authority[strspn(authority, "0123456789.:")];
}

/* In connect-only mode, the URL says only whether to use TLS, and which name to verify. */
static void set_server(struct tcp_stream *stream, const char *authority) {
    bool takes_name = is_ip_address(authority) && !is_ip_address(stream->service);
    struct buf text = {0};
    buf_printf(&text, "%s://%s", stream->uses_tls ? "https" : "http",
               takes_name ? stream->service : authority);
    curl_easy_setopt(stream->job.handle, CURLOPT_URL, buf_text(&text));
    buf_clear(&text);
    buf_printf(&text, "::%s", authority);
    stream->connect_to = alloc_checked(curl_slist_append(NULL, buf_text(&text)));
    curl_easy_setopt(stream->job.handle, CURLOPT_CONNECT_TO, stream->connect_to);
    buf_free(&text);
}

void tcp_stream_open(struct tcp_stream *stream, const char *authority) {
    CURL *handle = stream->job.handle = alloc_checked(curl_easy_init());
    *stream->curl_message = '\0';
    set_server(stream, authority);
    curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(handle, CURLOPT_SSL_ENABLE_ALPN, 0L); /* otherwise libcurl would offer HTTP */
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_DNS_CACHE_TIMEOUT, 0L); /* a failover may change the address */
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, stream->curl_message);
    trust_configure(handle, stream->ca_file);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* otherwise closing waits for a DNS lookup */
#endif
    multi_start(stream->multi, &stream->job);
}

void tcp_stream_write(struct tcp_stream *stream, struct slice bytes) {
    buf_add(&stream->queued, bytes);
    if (stream->fd != CURL_SOCKET_BAD && stream->sending.size == 0)
        send_waiting(stream);
}

struct tcp_stream *tcp_stream_new(struct loop *loop, const struct tcp_options *options,
                                  const struct tcp_events *events, void *context) {
    struct tcp_stream *stream = alloc_bytes(sizeof *stream);
    *stream = (struct tcp_stream){
        .multi = alloc_checked(multi_new(loop, NULL, NULL)),
        .job = {.completed = on_connected, .context = stream},
        .ca_file = options->ca_file ? slice_dup(slice_of(options->ca_file)) : NULL,
        .service = slice_dup(slice_of(options->authority)),
        .uses_tls = options->uses_tls,
        .events = events,
        .context = context,
        .fd = CURL_SOCKET_BAD,
        .resume = {.run = resume, .context = stream},
    };
    return stream;
}

void tcp_stream_free(struct tcp_stream *stream) {
    tcp_stream_close(stream);
    multi_free(stream->multi);
    alloc_free(stream->service);
    alloc_free(stream->ca_file);
    alloc_free(stream);
}
