#include "connection.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/err.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "wire.h"

enum { READ_SIZE = 64 * 1024, BYTES_PER_TOKEN = 4 };

struct connection {
    struct server *server;
    int fd;
    SSL *tls;

    struct buf in;
    size_t head_size; /* 0 until the head is whole */
    uint64_t body_size;
    uint64_t received; /* bytes of this request, whether kept in `in` or not */
    bool has_spec;     /* an X-Standin header specifies the answer, so the body is discarded */

    bool is_chat;
    struct answer answer;
    struct stream_position position;
    struct timer word_timer;
    struct buf out;
    size_t sent;
};

/* Holds a body or chunk until its length is known. One is enough, since there is one thread. */
static struct buf piece;

static void on_ready(void *context, int fd, uint32_t events);

static void close_connection(struct connection *c) {
    timer_cancel(c->server->loop, &c->word_timer);
    loop_unwatch(c->server->loop, c->fd);
    SSL_free(c->tls);
    close(c->fd);
    answer_free(&c->answer);
    buf_free(&c->in);
    buf_free(&c->out);
    free(c);
}

/* Turns what a read or write returned into a count: 0 to try later, -1 if the connection ended. */
static ssize_t progress(const struct connection *c, ssize_t result) {
    if (result > 0)
        return result;
    if (!c->tls)
        return result < 0 && errno == EAGAIN ? 0 : -1;
    int cause = SSL_get_error(c->tls, (int)result);
    ERR_clear_error(); /* or the next connection would inherit this failure */
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

/* Sends what the socket takes and waits for what comes next. May close the connection. */
static void flush(struct connection *c) {
    ssize_t count = 1;
    while (count > 0 && c->sent < c->out.size) {
        struct slice rest = slice_skip(buf_slice(&c->out), c->sent);
        count = progress(c, c->tls ? SSL_write(c->tls, rest.data, (int)MIN(rest.size, INT_MAX))
                                   : send(c->fd, rest.data, rest.size, 0));
        c->sent += (size_t)MAX(count, 0);
    }
    if (c->sent == c->out.size) {
        buf_free(&c->out);
        c->sent = 0;
    }
    uint32_t events = c->out.size ? EPOLLOUT : EPOLLIN;
    if (count < 0 || !loop_watch(c->server->loop, c->fd, events, on_ready, c))
        close_connection(c);
}

static void add_head(struct connection *c, const char *status) {
    buf_add_text(&c->out, "HTTP/1.1 ");
    buf_add_text(&c->out, status);
    buf_add_text(&c->out, "\r\nServer: canned-stand-in\r\n"
                          "openai-processing-ms: 0\r\n"
                          "openai-version: 2020-10-01\r\n"
                          "x-request-id: req_0c7a11ed5a4d1e00696f2b3c4d5e6f70\r\n"
                          "x-ratelimit-remaining-requests: 9999\r\n"
                          "x-ratelimit-remaining-tokens: 29999000\r\n");
}

static void add_json_reply(struct connection *c, const char *status) {
    add_head(c, status);
    buf_add_text(&c->out, "Content-Type: application/json\r\nContent-Length: ");
    buf_add_int(&c->out, (int64_t)piece.size);
    buf_add_text(&c->out, "\r\n\r\n");
    buf_add(&c->out, buf_slice(&piece));
}

static void add_error(struct connection *c, const char *status, const char *message) {
    buf_printf(&piece,
               "{\"error\":{\"message\":\"The stand-in upstream %s.\","
               "\"type\":\"invalid_request_error\",\"param\":null,\"code\":null}}",
               message);
    add_json_reply(c, status);
}

/* Adds a chunk for each word that is due, and sets the timer for the next. */
static void add_due_words(struct connection *c, int64_t now) {
    bool more = false;
    do {
        buf_clear(&piece);
        more = (c->is_chat ? wire_add_chunks : wire_add_events)(&piece, &c->answer, &c->position);
        buf_printf(&c->out, "%zx\r\n%.*s\r\n", piece.size, SLICE_ARGS(buf_slice(&piece)));
    } while (more && !c->answer.gap_ms);
    if (more)
        timer_set(c->server->loop, &c->word_timer, now + (int64_t)c->answer.gap_ms * MILLISECOND);
    else
        buf_add_text(&c->out, "0\r\n\r\n");
}

static void on_word_due(void *context) {
    struct connection *c = context;
    add_due_words(c, c->word_timer.due);
    flush(c);
}

static struct slice header(const struct connection *c, const char *name) {
    struct slice head = slice_head(buf_slice(&c->in), c->head_size);
    while (head.size) {
        struct slice value = slice_take_until(&head, '\n');
        if (slice_is_nocase(slice_take_until(&value, ':'), name))
            return slice_trim(value);
    }
    return S("");
}

static bool choose_answer(struct connection *c) {
    answer_free(&c->answer);
    c->answer.input_tokens = c->body_size / BYTES_PER_TOKEN;
    if (c->has_spec)
        return answer_from_spec(&c->answer, header(c, "x-standin"));
    return answer_from_request(&c->answer, slice_skip(buf_slice(&c->in), c->head_size));
}

static void add_reply(struct connection *c) {
    struct slice request = buf_slice(&c->in);
    /* The proxy only relays the second path, so the benchmark can compare the same bytes. */
    c->is_chat = slice_starts_with(request, "POST /v1/chat/completions ") ||
                 slice_starts_with(request, "POST /v1/relayed ");
    buf_clear(&piece);
    if (slice_starts_with(request, "GET /connections ")) {
        buf_printf(&piece, "%" PRIu64, c->server->connections);
        add_json_reply(c, "200 OK");
    } else if (slice_starts_with(request, "GET /exports ")) {
        buf_printf(&piece, "%" PRIu64, c->server->exports);
        add_json_reply(c, "200 OK");
    } else if (slice_starts_with(request, "POST /v1/traces ")) {
        c->server->exports++;
        add_json_reply(c, "200 OK");
    } else if (!c->is_chat && !slice_starts_with(request, "POST /v1/responses ")) {
        add_error(c, "404 Not Found", "has no such route");
    } else if (!choose_answer(c)) {
        add_error(c, "400 Bad Request", "needs a JSON object with a length, or a valid X-Standin");
    } else if (c->answer.chat_only && !c->is_chat) {
        add_error(c, "400 Bad Request", "does not take this `input`");
    } else if (!c->answer.stream) {
        (c->is_chat ? wire_add_completion : wire_add_response)(&piece, &c->answer);
        add_json_reply(c, "200 OK");
    } else {
        add_head(c, "200 OK");
        buf_add_text(&c->out, "Content-Type: text/event-stream; charset=utf-8\r\n"
                              "Transfer-Encoding: chunked\r\n\r\n");
        c->position = (struct stream_position){0};
        add_due_words(c, loop_now(c->server->loop));
    }
}

static void read_head(struct connection *c) {
    const char *end = c->in.size ? memmem(c->in.data, c->in.size, "\r\n\r\n", 4) : NULL;
    if (!end)
        return;
    c->head_size = (size_t)(end + 4 - c->in.data);
    c->has_spec = header(c, "x-standin").size != 0;
    if (!slice_to_uint(header(c, "content-length"), &c->body_size))
        c->body_size = 0;
}

/* MSG_TRUNC discards a body without copying it, which saves CPU for the benchmark's client. */
static ssize_t receive(struct connection *c) {
    static char bytes[READ_SIZE];
    int flags = c->has_spec ? MSG_TRUNC : 0;
    ssize_t count = progress(c, c->tls ? SSL_read(c->tls, bytes, sizeof bytes)
                                       : recv(c->fd, bytes, sizeof bytes, flags));
    if (count > 0 && !c->has_spec)
        buf_add(&c->in, (struct slice){bytes, (size_t)count});
    return count;
}

static void on_ready(void *context, int fd, uint32_t events) {
    (void)fd;
    struct connection *c = context;
    ssize_t count = events & EPOLLOUT ? 0 : receive(c);
    if (count < 0) {
        close_connection(c);
        return;
    }
    c->received += (uint64_t)count;
    if (!c->head_size)
        read_head(c);
    if (c->head_size && c->received - c->head_size >= c->body_size) {
        add_reply(c);
        buf_free(&c->in);
        c->head_size = c->received = 0;
        c->has_spec = false;
    }
    flush(c);
}

void connection_start(struct server *server, int fd) {
    struct connection *c = NEW(struct connection);
    c->server = server;
    c->fd = fd;
    c->word_timer = (struct timer){.run = on_word_due, .context = c};
    if (server->tls) {
        c->tls = alloc_checked(SSL_new(server->tls));
        SSL_set_fd(c->tls, fd);
        SSL_set_accept_state(c->tls);
    }
    server->connections++;
    flush(c);
}
