#include "server/monitoring.h"

#include <errno.h>
#include <sys/epoll.h>

#include "server/http/http.h"
#include "server/listener.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

/* The limit on connections to metrics-listen: plenty for scrapers, yet too few to starve the proxy
 * of descriptors. */
enum { MAX_CONNECTIONS = 64 };
static const int64_t CLIENT_TIMEOUT = 10 * SECOND;
static const int64_t KEEP_ALIVE = 120 * SECOND;
static const int64_t ACCEPT_PAUSE = 20 * MILLISECOND;

struct monitoring_listener {
    struct shared *shared;
    struct loop *loop;
    struct address address;
    int fd;
    struct http_server *server;
    struct timer accept_again;
};

static void send_metrics(struct shared *shared, struct sink sink) {
    struct gauges gauges = shared_gauges(shared);
    struct buf text = {0};
    metrics_write(shared->metrics, &gauges, &text);
    sink_send(sink, 200, NULL, METRICS_CONTENT_TYPE, buf_slice(&text));
    buf_free(&text);
}

void monitoring_answer(struct shared *shared, enum service service, struct sink sink) {
    if (service == SERVICE_METRICS)
        send_metrics(shared, sink);
    else if (service == SERVICE_READINESS && atomic_load(&shared->stopping))
        sink_send(sink, 503, NULL, PLAIN_TEXT, S("stopping\n"));
    else
        sink_send(sink, 200, NULL, PLAIN_TEXT, S("ok\n"));
}

static void send_head(void *http, int status, const struct headers *headers, int64_t length) {
    headers_copy(&((struct http_request *)http)->reply_headers, headers);
    http_respond(http, status, length);
}

static void send_data(void *http, struct slice bytes) {
    http_write(http, bytes);
}

static void send_end(void *http, bool whole) {
    http_end(http, whole);
}

static void on_begin(void *shared, struct http_request *http) {
    static const struct sink_events events = {send_head, send_data, send_end};
    struct sink sink = {&events, http};
    struct target target;
    if (http->malformed || http->headers_too_large ||
        target_parse(&target, http->method, http->target))
        sink_send(sink, 400, NULL, PLAIN_TEXT, S("The request is malformed.\n"));
    else if (target.service > SERVICE_METRICS)
        sink_send(sink, 404, NULL, PLAIN_TEXT,
                  S("This is the metrics-listen address of chat2responses. It serves only "
                    "/metrics, /healthz and /readyz.\n"));
    else
        monitoring_answer(shared, target.service, sink);
}

static void on_drained(struct http_request *http) {
    (void)http;
}

static void on_finish(struct http_request *http, bool client_left) {
    (void)http, (void)client_left;
}

static void on_connection(void *context, int fd, uint32_t events) {
    (void)events;
    struct monitoring_listener *listener = context;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    bool has_room = http_server_connections(listener->server) < MAX_CONNECTIONS;
    int client =
        has_room ? accept4(fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
    if (client >= 0) {
        http_server_adopt(listener->server, client, (struct sockaddr *)&peer, size);
    } else { /* pause, since the listener may stay readable and the loop would spin */
        loop_unwatch(listener->loop, fd);
        http_server_make_room(listener->server);
        timer_set(listener->loop, &listener->accept_again, clock_now() + ACCEPT_PAUSE);
    }
}

static void watch(void *context) {
    struct monitoring_listener *listener = context;
    loop_watch(listener->loop, listener->fd, EPOLLIN, on_connection, listener);
}

struct monitoring_listener *monitoring_listen(struct shared *shared, struct loop *loop,
                                              struct address *address, struct buf *why) {
    /* on_begin() sends the whole reply, so the events for a request's body never occur. */
    static const struct http_events events = {
        .begin = on_begin, .drained = on_drained, .finish = on_finish};
    struct http_options options = {
        .client_timeout = CLIENT_TIMEOUT, .keep_alive = KEEP_ALIVE, .headers_too_slow = S("{}")};
    int fd = listener_open(address, why);
    if (fd < 0)
        return NULL;
    struct http_server *server = http_server_new(loop, &options, &events, shared);
    if (!server) {
        explain(why, "cannot serve metrics: %s", strerror(errno));
        listener_close(fd, address);
        return NULL;
    }
    struct monitoring_listener *listener = NEW(struct monitoring_listener);
    *listener = (struct monitoring_listener){shared, loop,   *address,
                                             fd,     server, {.run = watch, .context = listener}};
    watch(listener);
    return listener;
}

void monitoring_close(struct monitoring_listener *listener) {
    if (!listener)
        return;
    timer_cancel(listener->loop, &listener->accept_again);
    loop_unwatch(listener->loop, listener->fd);
    listener_close(listener->fd, &listener->address);
    http_server_free(listener->server);
    alloc_free(listener);
}
