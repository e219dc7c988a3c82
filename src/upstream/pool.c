#include "upstream/pool.h"

#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"

enum { MOST_SPARE_HANDLES = 256, MOST_KEPT_CONNECTIONS = 1024 };

static char *copy_text(const char *text) {
    return slice_dup(slice_of(text));
}

static void *allocate_array(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? NULL : alloc_zeroed(count * size);
}

void upstream_init(void) {
    unsetenv("SSLKEYLOGFILE"); /* libcurl would write the keys to every prompt there */
    signal(SIGPIPE, SIG_IGN);
    curl_global_init_mem(CURL_GLOBAL_DEFAULT, alloc_bytes, alloc_free, alloc_resize, copy_text,
                         allocate_array);
}

static void act(struct pool *pool, curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(pool->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));)
        if (message->msg == CURLMSG_DONE)
            transfer_completed(message->easy_handle, message->data.result);
}

static void on_timeout(void *context) {
    act(context, CURL_SOCKET_TIMEOUT, 0);
}

static void on_ready(void *context, int fd, uint32_t events) {
    act(context, fd,
        (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
            (events & (EPOLLOUT | EPOLLERR) ? CURL_CSELECT_OUT : 0));
}

/* For a connection that is idle or paused. Newer libcurl reuses a recent one without a look at it.
 * If the upstream has closed it, writing must fail outright: only then is it safe to send again. */
static void on_ready_unasked(void *context, int fd, uint32_t events) {
    struct pool *pool = context;
    if (events == EPOLLIN) {
        loop_watch(pool->loop, fd, EPOLLRDHUP, on_ready_unasked, pool);
        return;
    }
    shutdown(fd, SHUT_WR);
    loop_unwatch(pool->loop, fd);
}

/* Whether libcurl is done with a connection that it has read a reply from. It may use that again,
 * and it closes only such sockets through our callback: one that never connected just vanishes. */
static bool has_carried_reply(struct pool *pool, CURL *handle, curl_socket_t fd) {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status != 0 && loop_watched_events(pool->loop, fd) == EPOLLIN;
}

static int set_watch(CURL *handle, curl_socket_t fd, int what, void *context, void *unused) {
    (void)unused;
    struct pool *pool = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    if (what != CURL_POLL_REMOVE)
        loop_watch(pool->loop, fd, events, on_ready, pool);
    else if (has_carried_reply(pool, handle, fd)) /* the next request is spared two system calls */
        loop_watch(pool->loop, fd, EPOLLIN, on_ready_unasked, pool);
    else
        loop_unwatch(pool->loop, fd);
    return 0;
}

static int close_socket(void *context, curl_socket_t fd) {
    loop_unwatch(((struct pool *)context)->loop, fd);
    return close(fd);
}

static int set_timer(CURLM *multi, long milliseconds, void *context) {
    (void)multi;
    struct pool *pool = context;
    task_cancel(&pool->kick);
    if (milliseconds == 0)
        loop_defer(pool->loop, &pool->kick);
    else if (milliseconds > 0)
        timer_set(pool->loop, &pool->timer, clock_now() + milliseconds * MILLISECOND);
    else
        timer_cancel(pool->loop, &pool->timer);
    return 0;
}

CURL *pool_take_handle(struct pool *pool) {
    if (pool->spare_handles.count)
        return pool->spare_handles.items[--pool->spare_handles.count];
    CURL *handle = alloc_checked(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* Over HTTP/2, libcurl can neither hold one stream back nor cancel it at once. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* What an upstream compresses regardless is still decoded. */
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(pool->options.connect_timeout / MILLISECOND));
    /* libcurl counts whole seconds, and reuses a connection until the count is past its limit. */
    long max_age = (long)(pool->options.keep_idle / SECOND) - 1;
    curl_easy_setopt(handle, max_age > 0 ? CURLOPT_MAXAGE_CONN : CURLOPT_FORBID_REUSE,
                     MAX(max_age, 1L));
    curl_easy_setopt(handle, CURLOPT_SHARE, pool->tls_sessions);
    /* With a CA folder set, libcurl reloads every certificate for each connection. */
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    if (pool->options.ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, pool->options.ca_file);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, pool);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* or cancelling waits for a DNS lookup */
#endif
    return handle;
}

void pool_return_handle(struct pool *pool, CURL *handle, bool is_clean) {
    if (is_clean && pool->spare_handles.count < MOST_SPARE_HANDLES)
        VEC_PUSH(&pool->spare_handles, handle);
    else
        curl_easy_cleanup(handle);
}

struct pool *pool_new(struct loop *loop, const struct pool_options *options) {
    struct pool *pool = NEW(struct pool);
    *pool = (struct pool){.loop = loop,
                          .options = *options,
                          .multi = alloc_checked(curl_multi_init()),
                          .tls_sessions = alloc_checked(curl_share_init()),
                          .timer = {.run = on_timeout, .context = pool},
                          .kick = {.run = on_timeout, .context = pool}};
    bool has_ca_file = options->ca_file && *options->ca_file;
    pool->options.ca_file = has_ca_file ? slice_dup(slice_of(options->ca_file)) : NULL;
    list_init(&pool->transfers);
    curl_share_setopt(pool->tls_sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)MOST_KEPT_CONNECTIONS);
    return pool;
}

struct loop *pool_loop(const struct pool *pool) {
    return pool->loop;
}

void pool_free(struct pool *pool) {
    LIST_EACH(link, &pool->transfers)
        transfer_discard(link);
    VEC_EACH(handle, &pool->spare_handles)
        curl_easy_cleanup(*handle);
    curl_multi_cleanup(pool->multi);
    curl_share_cleanup(pool->tls_sessions);
    timer_cancel(pool->loop, &pool->timer);
    task_cancel(&pool->kick);
    alloc_free((char *)pool->options.ca_file);
    alloc_free(pool->spare_handles.items);
    alloc_free(pool);
}
