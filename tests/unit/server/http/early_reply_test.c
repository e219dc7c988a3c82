/* A reply that is sent before its request has arrived, through a socket that takes little at once.
 */
#include "unit/test.h"

#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/http/http.h"

enum { REPLY_SIZE = 60000, SEND_BUFFER = 4096 };

static struct loop *loop;
static struct buf reply;
static struct buf received;
static struct slice rest_of_request;

static void answer_at_once(void *context, struct http_request *request) {
    (void)context;
    http_respond(request, 400, REPLY_SIZE);
    http_write(request, buf_slice(&reply));
    http_end(request, true);
}

static void ignore_finish(struct http_request *request, bool client_left) {
    (void)request, (void)client_left;
}

/* The client sends the rest of its request once the reply has begun, and reads to the end. */
static void on_readable(void *context, int fd, uint32_t events) {
    (void)context, (void)events;
    if (received.size == 0 && rest_of_request.size)
        assert_int_equal(write(fd, rest_of_request.data, rest_of_request.size),
                         rest_of_request.size);
    ssize_t size = read(fd, buf_reserve(&received, 1000), 1000);
    if (size > 0)
        received.size += (size_t)size;
    else
        loop_stop(loop);
}

static void assert_whole_reply_arrives(struct slice rest) {
    static const struct http_events events = {.begin = answer_at_once, .finish = ignore_finish};
    struct slice head = S("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n");
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int));
    for (int at = 0; at < REPLY_SIZE; at++)
        buf_add_char(&reply, (char)('a' + at % 23));
    rest_of_request = rest;
    loop = loop_new();
    struct http_server *server =
        http_server_new(loop, &(struct http_options){.client_timeout = 60 * SECOND}, &events, NULL);
    http_server_adopt(server, ends[0], (struct sockaddr *)&peer, sizeof peer);
    assert_int_equal(write(ends[1], head.data, head.size), head.size);
    loop_watch(loop, ends[1], EPOLLIN, on_readable, NULL);
    loop_run(loop);

    assert_true(slice_starts_with(buf_slice(&received), "HTTP/1.1 400 "));
    assert_true(slice_ends_with(buf_slice(&received), buf_text(&reply)));
    http_server_free(server);
    loop_free(loop);
    close(ends[1]);
    buf_free(&reply);
    buf_free(&received);
}

TEST(it_arrives_whole_while_the_request_stays_unfinished) {
    assert_whole_reply_arrives(S(""));
}

TEST(it_arrives_whole_if_the_request_ends_meanwhile) {
    assert_whole_reply_arrives(S("0\r\n\r\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_arrives_whole_while_the_request_stays_unfinished),
        cmocka_unit_test(it_arrives_whole_if_the_request_ends_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
