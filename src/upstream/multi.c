#include "upstream/multi.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"

enum { MAX_KEPT_CONNECTIONS = 1024 };

static void act(struct multi *multi, curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi->curl, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(multi->curl, &count));)
        if (message->msg == CURLMSG_DONE)
            multi->completed(message->easy_handle, message->data.result);
}

static void on_timeout(void *context) {
    act(context, CURL_SOCKET_TIMEOUT, 0);
}

static void on_ready(void *context, int fd, uint32_t events) {
    act(context, fd,
        (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
            (events & (EPOLLOUT | EPOLLERR) ? CURL_CSELECT_OUT : 0));
}

/* An event on a connection that is idle or paused. Newer libcurl reuses a recent connection without
 * checking it, so if the upstream has closed it, we shut it down. The next write then fails before
 * any byte is sent, which is the only case in which a request can safely be sent again. */
static void on_idle_event(void *context, int fd, uint32_t events) {
    struct multi *multi = context;
    if (events == EPOLLIN) {
        loop_watch(multi->loop, fd, EPOLLRDHUP, on_idle_event, multi);
        return;
    }
    shutdown(fd, SHUT_WR);
    loop_unwatch(multi->loop, fd);
}

/* Whether the socket has carried a reply, and so may be reused. Only those can stay watched:
 * libcurl closes them through close_socket(), but closes one that never connected without telling
 * us. */
static bool is_kept_for_reuse(struct multi *multi, CURL *handle, curl_socket_t fd) {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status != 0 && loop_watched_events(multi->loop, fd) == EPOLLIN;
}

static int set_watch(CURL *handle, curl_socket_t fd, int what, void *context, void *unused) {
    (void)unused;
    struct multi *multi = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    if (what != CURL_POLL_REMOVE)
        loop_watch(multi->loop, fd, events, on_ready, multi);
    else if (is_kept_for_reuse(multi, handle, fd)) /* saves the next request two system calls */
        loop_watch(multi->loop, fd, EPOLLIN, on_idle_event, multi);
    else
        loop_unwatch(multi->loop, fd);
    return 0;
}

static int close_socket(void *context, curl_socket_t fd) {
    loop_unwatch(((struct multi *)context)->loop, fd);
    return close(fd);
}

static int set_timer(CURLM *curl, long milliseconds, void *context) {
    (void)curl;
    struct multi *multi = context;
    task_cancel(&multi->immediate_timeout);
    if (milliseconds == 0)
        loop_defer(multi->loop, &multi->immediate_timeout);
    else if (milliseconds > 0)
        timer_set(multi->loop, &multi->timer, clock_now() + milliseconds * MILLISECOND);
    else
        timer_cancel(multi->loop, &multi->timer);
    return 0;
}

void multi_adopt(struct multi *multi, CURL *handle) {
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, multi);
}

void multi_init(struct multi *multi, struct loop *loop, multi_callback *completed) {
    *multi = (struct multi){.loop = loop,
                            .curl = alloc_checked(curl_multi_init()),
                            .completed = completed,
                            .timer = {.run = on_timeout, .context = multi},
                            .immediate_timeout = {.run = on_timeout, .context = multi}};
    curl_multi_setopt(multi->curl, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(multi->curl, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->curl, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi->curl, CURLMOPT_TIMERDATA, multi);
    curl_multi_setopt(multi->curl, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(multi->curl, CURLMOPT_MAXCONNECTS, (long)MAX_KEPT_CONNECTIONS);
}

void multi_free(struct multi *multi) {
    curl_multi_cleanup(multi->curl);
    timer_cancel(multi->loop, &multi->timer);
    task_cancel(&multi->immediate_timeout);
}
