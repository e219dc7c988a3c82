#include "server/worker.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "base/heap.h"
#include "base/thread.h"
#include "server/router.h"

static const int64_t ACCEPT_PAUSE = 20 * MILLISECOND;

struct worker {
    struct worker_context context;
    struct http_server *server;
    pthread_t thread;
    struct claim connections;
    struct timer accept_again;
    atomic_size_t arriving; /* connections that other workers have handed over, not yet adopted */
};

/* A client's connection on its way to another worker. */
struct handover {
    struct worker *to;
    int fd;
    struct sockaddr_storage peer;
    socklen_t size;
};

static size_t clients_of(const struct worker *worker) {
    return http_server_connections(worker->server) + worker->arriving;
}

/* Prefers a worker that has an idle upstream connection, which saves the request a handshake. To
 * keep the load even, the chosen worker may have at most one more client than `own`. */
static struct worker *choose_worker(struct worker *own) {
    struct shared *shared = own->context.shared;
    if (own->context.transport->idle_connections)
        return own;
    for (size_t at = 0; at < shared->worker_count; at++) {
        struct worker *other = shared->workers[at];
        if (other->context.transport->idle_connections && clients_of(other) <= clients_of(own) + 1)
            return other;
    }
    return own;
}

static void take_handover(void *context) {
    struct handover *handover = context;
    http_server_adopt(handover->to->server, handover->fd, (struct sockaddr *)&handover->peer,
                      handover->size);
    claim_set(&handover->to->connections, http_server_connections(handover->to->server));
    handover->to->arriving--;
    alloc_free(handover);
}

static void assign(struct worker *own, int fd, const struct sockaddr_storage *peer,
                   socklen_t size) {
    struct worker *to = choose_worker(own);
    if (to == own) {
        http_server_adopt(own->server, fd, (const struct sockaddr *)peer, size);
        return;
    }
    struct handover *handover = NEW(struct handover);
    *handover = (struct handover){to, fd, *peer, size};
    to->arriving++;
    loop_post(to->context.loop, take_handover, handover);
}

static void watch_listener(void *context);

/* Returns whether a connection was accepted. */
static bool accept_one(struct worker *worker) {
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    size_t count = http_server_connections(worker->server);
    bool has_room =
        claim_set(&worker->connections, count) && budget_room(&worker->context.shared->connections);
    int fd = has_room ? accept4(worker->context.shared->listener, (struct sockaddr *)&peer, &size,
                                SOCK_NONBLOCK | SOCK_CLOEXEC)
                      : -1;
    if (fd >= 0) {
        assign(worker, fd, &peer, size);
    } else if (!has_room || errno == EMFILE || errno == ENFILE || errno == ENOBUFS ||
               errno == ENOMEM) {
        /* Stop watching for a moment, or the listener would stay ready and the loop would spin. */
        loop_unwatch(worker->context.loop, worker->context.shared->listener);
        http_server_make_room(worker->server);
        timer_set(worker->context.loop, &worker->accept_again,
                  loop_now(worker->context.loop) + ACCEPT_PAUSE);
    }
    return fd >= 0;
}

static void on_connection(void *context, int fd, uint32_t events) {
    (void)events;
    struct worker *worker = context;
    if (accept_one(worker) && worker->context.config->threads > 1) {
        /* The kernel wakes the thread that has watched the listener longest. Watching anew puts
         * this thread last, so connections are spread evenly. */
        loop_unwatch(worker->context.loop, fd);
        watch_listener(worker);
    }
}

static void watch_listener(void *context) {
    struct worker *worker = context;
    loop_watch(worker->context.loop, worker->context.shared->listener, EPOLLIN | EPOLLEXCLUSIVE,
               on_connection, worker);
}

static void trim(void *context) {
    struct worker *worker = context;
    claim_set(&worker->connections, http_server_connections(worker->server));
    alloc_reset_cache(true);
    heap_trim();
}

static void free_worker(struct worker *worker) {
    if (worker->server)
        http_server_free(worker->server);
    store_client_free(worker->context.store);
    if (worker->context.transport)
        pool_free(worker->context.transport);
    if (worker->context.loop)
        loop_free(worker->context.loop);
    config_release(worker->context.config);
    alloc_free(worker);
}

static void *run(void *context) {
    alloc_reset_cache(true);
    loop_run(((struct worker *)context)->context.loop);
    alloc_reset_cache(false);
    return NULL;
}

static struct http_server *new_server(struct worker *worker) {
    struct http_options options = {
        .tls_cert = worker->context.config->tls_cert_pem.data,
        .tls_key = worker->context.config->tls_key_pem.data,
        .client_timeout = worker->context.config->client_timeout,
        .keep_alive = worker->context.config->keep_alive,
        .headers_too_slow =
            S("{\"error\":{\"message\":\"The request's headers came too slowly (client-timeout).\","
              "\"type\":\"invalid_request_error\",\"param\":null,\"code\":\"request_timeout\"}}"),
    };
    return http_server_new(worker->context.loop, &options, &router_events, &worker->context);
}

static bool reject_certificate(struct buf *why) {
    return explain(why, "tls-cert and tls-key are not a PEM certificate and its unencrypted key");
}

struct worker *worker_start(struct shared *shared, struct config *config, struct buf *why) {
    struct worker *worker = NEW(struct worker);
    struct pool_options pool_options = pool_options_of(shared, config);
    pool_options.keep_warm = config->keep_warm;
    pool_options.origins = shared->origins;
    *worker = (struct worker){.context = {.shared = shared,
                                          .config = config_retain(config),
                                          .loop = loop_new(),
                                          .metrics = metrics_add_shard(shared->metrics),
                                          .trim = {.run = trim, .context = worker}},
                              .connections = {.budget = &shared->connections},
                              .accept_again = {.run = watch_listener, .context = worker}};
    if (worker->context.loop && (worker->server = new_server(worker))) {
        worker->context.transport = pool_new(worker->context.loop, &pool_options);
        /* store_client_new() runs the loop, so it must come before watch_listener(). */
        if (shared->store)
            worker->context.store = store_client_new(shared->store, worker->context.loop);
        watch_listener(worker);
        if (thread_start(&worker->thread, run, worker))
            return worker;
    }
    if (config->tls_cert && worker->context.loop && !worker->server)
        reject_certificate(why);
    else
        explain(why, "cannot start a worker thread: %s", strerror(errno));
    free_worker(worker);
    return NULL;
}

static void reconfigure(struct worker *worker, struct config *config) {
    if (config->tls_cert && !http_server_set_certificate(worker->server, config->tls_cert_pem.data,
                                                         config->tls_key_pem.data))
        return;
    config_release(worker->context.config);
    worker->context.config = config_retain(config);
}

/* Something for the worker's thread to do while the main thread waits. */
struct command {
    struct worker *worker;
    enum { RECONFIGURE, STOP_LISTENING, DRAIN, STOP } kind;
    struct config *config;
    loop_callback *done;
    void *context;
    sem_t finished;
};

static void run_command(void *context) {
    struct command *command = context;
    struct worker *worker = command->worker;
    switch (command->kind) {
    case RECONFIGURE:
        reconfigure(worker, command->config);
        break;
    case STOP_LISTENING:
        while (accept_one(worker))
            continue;
        timer_cancel(worker->context.loop, &worker->accept_again);
        loop_unwatch(worker->context.loop, worker->context.shared->listener);
        break;
    case DRAIN:
        http_server_drain(worker->server, command->done, command->context);
        break;
    case STOP:
        loop_stop(worker->context.loop);
        break;
    }
    sem_post(&command->finished);
}

static void send_command(struct command command) {
    sem_init(&command.finished, 0, 0);
    loop_post(command.worker->context.loop, run_command, &command);
    while (sem_wait(&command.finished) != 0)
        continue;
    sem_destroy(&command.finished);
}

bool worker_reconfigure(struct worker *worker, struct config *config, struct buf *why) {
    send_command((struct command){.worker = worker, .kind = RECONFIGURE, .config = config});
    return worker->context.config == config || reject_certificate(why);
}

void worker_stop_listening(struct worker *worker) {
    send_command((struct command){.worker = worker, .kind = STOP_LISTENING});
}

void worker_drain(struct worker *worker, loop_callback *done, void *context) {
    send_command(
        (struct command){.worker = worker, .kind = DRAIN, .done = done, .context = context});
}

void worker_stop(struct worker *worker) {
    send_command((struct command){.worker = worker, .kind = STOP});
    pthread_join(worker->thread, NULL);
    worker->context.is_cutting_off = true;
    free_worker(worker);
}
