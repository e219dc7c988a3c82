/* A client that is cut off while it is still sending. */
#include "unit/test.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/http/http.h"

static struct loop *loop;
static int client;
static int client_error;

static void begin_reply(void *context, struct http_request *request) {
    (void)context;
    http_respond(request, 200, -1);
}

/* Stops reading at the first byte of the body. The client then sends one more, which stays unread
 * until the timeout. */
static void stop_reading(struct http_request *request, struct slice bytes) {
    http_pause_upload(request, true);
    if (slice_is(bytes, "1"))
        assert_int_equal(write(client, "2", 1), 1);
}

static void ignore_finish(struct http_request *request, bool client_left) {
    (void)request, (void)client_left;
}

static void on_readable(void *context, int fd, uint32_t events) {
    (void)context, (void)events;
    char byte = 0;
    client_error = read(fd, &byte, 1) < 0 ? errno : 0;
    loop_stop(loop);
}

/* Connects `client` over loopback, and returns the server's end. */
static int connect_client(struct sockaddr *address, socklen_t size) {
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(listener >= 0 && client >= 0);
    assert_int_equal(bind(listener, address, size), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, address, &size), 0);
    assert_int_equal(connect(client, address, size), 0);
    int accepted = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    close(listener);
    return accepted;
}

TEST(its_connection_is_reset) {
    static const struct http_events events = {
        .begin = begin_reply, .data = stop_reading, .finish = ignore_finish};
    struct slice request = S("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n1");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int accepted = connect_client((struct sockaddr *)&address, sizeof address);
    assert_int_equal(write(client, request.data, request.size), request.size);
    loop = loop_new();
    struct http_server *server =
        http_server_new(loop, &(struct http_options){.client_timeout = SECOND}, &events, NULL);
    http_server_adopt(server, accepted, (struct sockaddr *)&address, sizeof address);
    loop_watch(loop, client, EPOLLIN, on_readable, NULL);
    loop_run(loop);

    assert_int_equal(client_error, ECONNRESET);
    http_server_free(server);
    loop_free(loop);
    close(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(its_connection_is_reset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
