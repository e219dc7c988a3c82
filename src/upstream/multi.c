#include "upstream/multi.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"

enum { MAX_TIMEOUTS_IN_TURN = 4 };

/* How long libcurl may go on reusing a connection that we have shut down. Newer versions check that
 * an idle connection is alive at most once a second. */
static const int64_t UNCHECKED_TIME = 1100 * MILLISECOND;

/* If a server closes a connection after a stream, it does so this soon after the stream's end. */
static const int64_t CLOSING_TIME = 50 * MILLISECOND;

/* Returns zeros if the connection was not idle. */
static struct idle_connection remove_idle(struct multi *multi, int fd) {
    VEC_EACH(idle, &multi->idle) {
        if (idle->fd != fd)
            continue;
        struct idle_connection removed = *idle;
        memmove(idle, idle + 1, (size_t)(VEC_LAST(&multi->idle) - idle) * sizeof *idle);
        multi->idle.count--;
        if (multi->idle_total)
            atomic_fetch_sub_explicit(multi->idle_total, 1, memory_order_relaxed);
        return removed;
    }
    return (struct idle_connection){0};
}

static bool has_just_ended_stream(const struct multi *multi, struct idle_connection idle) {
    return idle.carried_stream && loop_now(multi->loop) < idle.since + CLOSING_TIME;
}

bool multi_may_be_closing(struct multi *multi) {
    if (!multi->origin || !multi->origin->streams_to_outlast)
        return false;
    bool may_be = false;
    VEC_EACH(idle, &multi->idle) {
        if (has_just_ended_stream(multi, *idle)) {
            may_be = true;
        } else if (idle->carried_stream) {
            idle->carried_stream = false;
            origin_note_open_after_stream(multi->origin);
        }
    }
    return may_be;
}

/* NULL for one of libcurl's internal handles. */
static struct job *job_of(CURL *handle) {
    char *private = NULL;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &private);
    return (struct job *)(void *)private;
}

static void take_idle(struct multi *multi, int fd, CURL *handle) {
    if (remove_idle(multi, fd).carried_stream && job_of(handle))
        job_of(handle)->follows_stream = true;
}

/* Handles an event on an idle or paused connection. Newer libcurl reuses a recent connection
 * without checking it, so if the upstream has closed the connection, we shut our side down. The
 * next write then fails before any byte is sent, which is the only case in which a request can
 * safely be sent again. */
static void on_idle_event(void *context, int fd, uint32_t events) {
    struct multi *multi = context;
    if (events == EPOLLIN) {
        loop_watch(multi->loop, fd, EPOLLRDHUP, on_idle_event, multi);
        return;
    }
    shutdown(fd, SHUT_WR);
    loop_unwatch(multi->loop, fd);
    int64_t now = multi->last_shutdown = loop_now(multi->loop);
    struct idle_connection idle = remove_idle(multi, fd);
    if (has_just_ended_stream(multi, idle))
        origin_note_close_after_stream(multi->origin);
    else if (idle.since)
        origin_note_close(multi->origin, now - idle.since, now);
}

static void add_idle(struct multi *multi, int fd, const struct job *job) {
    take_idle(multi, fd, job->handle); /* a quick job may finish without set_watch() having run */
    VEC_PUSH(&multi->idle, (struct idle_connection){fd, loop_now(multi->loop), job->is_stream});
    if (multi->idle_total)
        atomic_fetch_add_explicit(multi->idle_total, 1, memory_order_relaxed);
    loop_watch(multi->loop, fd, EPOLLIN, on_idle_event, multi);
}

void multi_retire_idle(struct multi *multi, int64_t time) {
    while (multi->idle.count && multi->idle.items[0].since < time) {
        int fd = multi->idle.items[0].fd;
        remove_idle(multi, fd);
        multi->last_shutdown = loop_now(multi->loop);
        shutdown(fd, SHUT_RDWR); /* libcurl will find it dead, and close it */
        loop_unwatch(multi->loop, fd);
    }
}

static void on_ready(void *context, int fd, uint32_t events);

static void complete(struct multi *multi, CURL *handle, CURLcode result) {
    curl_socket_t fd = CURL_SOCKET_BAD;
    curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &fd);
    struct job *job = job_of(handle);
    job->kept_connection = fd != CURL_SOCKET_BAD;
    /* libcurl may have given the connection to another job already. */
    if (job->kept_connection && multi->origin && !loop_is_watched_by(multi->loop, fd, on_ready))
        add_idle(multi, fd, job);
    job->completed(job->context, result);
}

static void act(struct multi *multi, curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi->curl, fd, events, &count);
    multi->jobs_starting = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(multi->curl, &count));)
        if (message->msg == CURLMSG_DONE)
            complete(multi, message->easy_handle, message->data.result);
}

static void on_timeout(void *context) {
    struct multi *multi = context;
    int64_t turn = loop_now(multi->loop);
    multi->timeouts_in_turn = turn == multi->last_timeout ? multi->timeouts_in_turn + 1 : 1;
    multi->last_timeout = turn;
    act(multi, CURL_SOCKET_TIMEOUT, 0);
}

static void on_ready(void *context, int fd, uint32_t events) {
    act(context, fd,
        (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
            (events & (EPOLLOUT | EPOLLERR) ? CURL_CSELECT_OUT : 0));
}

/* Whether the socket has carried a reply, and so may be reused. It is safe to keep watching such a
 * socket, because close_socket() tells us when it closes. libcurl closes a socket that never
 * connected without telling us. */
static bool is_kept_for_reuse(struct multi *multi, CURL *handle, curl_socket_t fd) {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status != 0 && loop_watched_events(multi->loop, fd) == EPOLLIN;
}

static int set_watch(CURL *handle, curl_socket_t fd, int what, void *context, void *unused) {
    (void)unused;
    struct multi *multi = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    if (what != CURL_POLL_REMOVE) {
        take_idle(multi, fd, handle);
        loop_watch(multi->loop, fd, events, on_ready, multi);
    } else if (is_kept_for_reuse(multi, handle, fd)) { /* saves the next request two system calls */
        loop_watch(multi->loop, fd, EPOLLIN, on_idle_event, multi);
    } else {
        loop_unwatch(multi->loop, fd);
    }
    return 0;
}

static int close_socket(void *context, curl_socket_t fd) {
    struct multi *multi = context;
    if (has_just_ended_stream(multi, remove_idle(multi, fd))) /* libcurl has found it closed */
        origin_note_close_after_stream(multi->origin);
    loop_unwatch(multi->loop, fd);
    return close(fd);
}

static int set_timer(CURLM *curl, long milliseconds, void *context) {
    (void)curl;
    struct multi *multi = context;
    task_cancel(&multi->immediate_timeout);
    /* While an upstream sends faster than we read, libcurl keeps asking to be called at once. After
     * a few such calls, yield so that other connections are served. */
    if (milliseconds == 0 && multi->timeouts_in_turn >= MAX_TIMEOUTS_IN_TURN &&
        multi->last_timeout == loop_now(multi->loop))
        loop_yield(multi->loop, &multi->immediate_timeout);
    else if (milliseconds == 0)
        loop_defer(multi->loop, &multi->immediate_timeout);
    else if (milliseconds > 0)
        timer_set(multi->loop, &multi->timer, clock_now() + milliseconds * MILLISECOND);
    else
        timer_cancel(multi->loop, &multi->timer);
    return 0;
}

void multi_start(struct multi *multi, struct job *job) {
    curl_easy_setopt(job->handle, CURLOPT_PRIVATE, job);
    curl_easy_setopt(job->handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(job->handle, CURLOPT_CLOSESOCKETDATA, multi);
    bool may_meet_closed =
        job->needs_live_connection && loop_now(multi->loop) < multi->last_shutdown + UNCHECKED_TIME;
    curl_easy_setopt(job->handle, CURLOPT_FRESH_CONNECT,
                     (long)(may_meet_closed || multi_may_be_closing(multi)));
    job->follows_stream = false;
    job->multi = multi;
    multi->jobs++;
    multi->jobs_starting++;
    curl_multi_add_handle(multi->curl, job->handle);
}

void job_remove(struct job *job) {
    if (!job->multi)
        return;
    curl_multi_remove_handle(job->multi->curl, job->handle);
    job->multi->jobs--;
    job->multi = NULL;
}

struct multi *multi_new(struct loop *loop, struct origin *origin, atomic_int *idle_total) {
    CURLM *curl = curl_multi_init();
    if (!curl)
        return NULL;
    struct multi *multi = NEW(struct multi);
    *multi = (struct multi){loop,
                            origin,
                            idle_total,
                            curl,
                            .timer = {.run = on_timeout, .context = multi},
                            .immediate_timeout = {.run = on_timeout, .context = multi}};
    curl_multi_setopt(curl, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(curl, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(curl, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(curl, CURLMOPT_TIMERDATA, multi);
    curl_multi_setopt(curl, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(curl, CURLMOPT_MAXCONNECTS, 2L * MAX_JOBS_PER_MULTI);
    return multi;
}

void multi_free(struct multi *multi) {
    curl_multi_cleanup(multi->curl);
    timer_cancel(multi->loop, &multi->timer);
    task_cancel(&multi->immediate_timeout);
    alloc_free(multi->idle.items);
    alloc_free(multi);
}
