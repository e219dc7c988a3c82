#include "server/worker.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "base/heap.h"
#include "base/thread.h"
#include "server/exchange.h"

static const int64_t ACCEPT_PAUSE = 20 * MILLISECOND;
static const int64_t TIDY_INTERVAL = SECOND;

static void watch_listener(void *context);

/* Returns whether it took a connection. */
static bool accept_one(struct worker *worker) {
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    size_t count = http_server_connections(worker->server);
    bool has_room =
        claim_set(&worker->connections, count) && budget_room(&worker->shared->connections);
    int fd = has_room ? accept4(worker->shared->listener, (struct sockaddr *)&peer, &size,
                                SOCK_NONBLOCK | SOCK_CLOEXEC)
                      : -1;
    if (fd >= 0) {
        http_server_adopt(worker->server, fd, (struct sockaddr *)&peer, size);
    } else if (!has_room || errno == EMFILE || errno == ENFILE || errno == ENOBUFS ||
               errno == ENOMEM) {
        /* The listener would stay ready, and the loop would spin. */
        loop_unwatch(worker->loop, worker->shared->listener);
        http_server_make_room(worker->server);
        timer_set(worker->loop, &worker->accept_again, loop_now(worker->loop) + ACCEPT_PAUSE);
    }
    return fd >= 0;
}

static void on_connection(void *context, int fd, uint32_t events) {
    (void)events;
    struct worker *worker = context;
    if (accept_one(worker) && worker->config->threads > 1) {
        /* The kernel wakes the first waiter, so going to the back spreads connections evenly. */
        loop_unwatch(worker->loop, fd);
        watch_listener(worker);
    }
}

static void watch_listener(void *context) {
    struct worker *worker = context;
    loop_watch(worker->loop, worker->shared->listener, EPOLLIN | EPOLLEXCLUSIVE, on_connection,
               worker);
}

static void tidy(void *context) {
    struct worker *worker = context;
    claim_set(&worker->connections, http_server_connections(worker->server));
    alloc_keep_spares(true);
    heap_give_back();
    if (worker->was_active)
        timer_set(worker->loop, &worker->tidy, loop_now(worker->loop) + TIDY_INTERVAL);
    worker->was_active = false;
}

void worker_note_traffic(struct worker *worker, size_t bytes) {
    heap_expect(bytes);
    worker->was_active = true;
    if (!worker->tidy.place)
        timer_set(worker->loop, &worker->tidy, loop_now(worker->loop) + TIDY_INTERVAL);
}

static void on_emptied(void *context) {
    struct worker *worker = context;
    if (worker->done)
        worker->done(worker->done_context);
    worker->done = NULL;
}

static void free_worker(struct worker *worker) {
    if (worker->server)
        http_server_free(worker->server);
    if (worker->transport)
        pool_free(worker->transport);
    if (worker->loop)
        loop_free(worker->loop);
    config_release(worker->config);
    alloc_free(worker);
}

static void *run(void *context) {
    alloc_keep_spares(true);
    loop_run(((struct worker *)context)->loop);
    alloc_keep_spares(false);
    return NULL;
}

static struct http_server *new_server(struct worker *worker) {
    static const struct http_events events = {
        exchange_begin,   exchange_data,   exchange_complete, exchange_too_slow,
        exchange_drained, exchange_finish, on_emptied};
    struct shared *shared = worker->shared;
    struct http_options options = {
        .tls_cert = shared->tls_cert.data,
        .tls_key = shared->tls_key.data,
        .client_timeout = worker->config->client_timeout,
        .keep_alive = worker->config->keep_alive,
        .headers_too_slow =
            S("{\"error\":{\"message\":\"The request's headers came too slowly (client-timeout).\","
              "\"type\":\"invalid_request_error\",\"param\":null,\"code\":\"request_timeout\"}}"),
    };
    return http_server_new(worker->loop, &options, &events, worker);
}

struct worker *worker_start(struct shared *shared, struct config *config, struct buf *why) {
    struct worker *worker = NEW(struct worker);
    struct pool_options pool_options = pool_options_of(shared, config);
    *worker = (struct worker){.shared = shared,
                              .config = config_retain(config),
                              .loop = loop_new(),
                              .metrics = metrics_add_shard(shared->metrics),
                              .connections = {.budget = &shared->connections},
                              .accept_again = {.run = watch_listener, .context = worker},
                              .tidy = {.run = tidy, .context = worker}};
    if (worker->loop && (worker->server = new_server(worker))) {
        worker->transport = pool_new(worker->loop, &pool_options);
        watch_listener(worker);
        if (thread_start(&worker->thread, run, worker))
            return worker;
    }
    if (config->tls_cert && worker->loop && !worker->server)
        explain(why, "tls-cert and tls-key are not a PEM certificate and its unencrypted key");
    else
        explain(why, "cannot start a worker thread: %s", strerror(errno));
    free_worker(worker);
    return NULL;
}

/* Something for the worker's thread to do, while the main thread waits. */
struct errand {
    struct worker *worker;
    void (*run)(struct errand *errand);
    struct config *config;
    loop_callback *done;
    void *context;
    sem_t finished;
};

static void run_errand(void *context) {
    struct errand *errand = context;
    errand->run(errand);
    sem_post(&errand->finished);
}

static void send_errand(struct errand errand) {
    sem_init(&errand.finished, 0, 0);
    loop_post(errand.worker->loop, run_errand, &errand);
    while (sem_wait(&errand.finished) != 0)
        continue;
    sem_destroy(&errand.finished);
}

static void reconfigure(struct errand *errand) {
    config_release(errand->worker->config);
    errand->worker->config = config_retain(errand->config);
}

void worker_reconfigure(struct worker *worker, struct config *config) {
    send_errand((struct errand){.worker = worker, .run = reconfigure, .config = config});
}

static void stop_listening(struct errand *errand) {
    struct worker *worker = errand->worker;
    while (accept_one(worker))
        continue;
    timer_cancel(worker->loop, &worker->accept_again);
    loop_unwatch(worker->loop, worker->shared->listener);
}

void worker_stop_listening(struct worker *worker) {
    send_errand((struct errand){.worker = worker, .run = stop_listening});
}

static void drain(struct errand *errand) {
    errand->worker->done = errand->done;
    errand->worker->done_context = errand->context;
    http_server_drain(errand->worker->server);
}

void worker_drain(struct worker *worker, loop_callback *done, void *context) {
    send_errand((struct errand){.worker = worker, .run = drain, .done = done, .context = context});
}

static void stop(struct errand *errand) {
    loop_stop(errand->worker->loop);
}

void worker_stop(struct worker *worker) {
    send_errand((struct errand){.worker = worker, .run = stop});
    pthread_join(worker->thread, NULL);
    free_worker(worker);
}
