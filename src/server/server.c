#include "server/server.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/heap.h"
#include "server/listener.h"
#include "server/monitoring.h"
#include "server/reloader.h"
#include "server/worker.h"

static const int64_t SWEEP_INTERVAL = 10 * SECOND;

struct server {
    struct shared shared;
    struct reloader reloader;
    struct address address;
    struct monitoring_listener *monitoring; /* NULL without metrics-listen */
    struct loop *loop;
    size_t draining; /* workers that still have connections */
    struct timer next_step;
    struct timer sweep;
};

static void stop_listening(struct server *server) {
    if (server->shared.listener < 0)
        return;
    listener_refuse_new(server->shared.listener);
    for (size_t at = 0; at < server->shared.worker_count; at++)
        worker_stop_listening(server->shared.workers[at]);
    listener_close(server->shared.listener, &server->address);
    server->shared.listener = -1;
}

static void stop_now(void *context) {
    struct server *server = context;
    log_message(LEVEL_WARNING, "cutting off %zu requests",
                atomic_load(&server->shared.requests.used));
    loop_stop(server->loop);
}

static void count_drained(void *context) {
    struct server *server = context;
    if (--server->draining == 0)
        loop_stop(server->loop);
}

static void report_drained(void *context) {
    loop_post(((struct server *)context)->loop, count_drained, context);
}

static void drain(void *context) {
    struct server *server = context;
    stop_listening(server);
    server->draining = server->shared.worker_count;
    for (size_t at = 0; at < server->shared.worker_count; at++)
        worker_drain(server->shared.workers[at], report_drained, server);
    server->next_step.run = stop_now;
    timer_set(server->loop, &server->next_step,
              clock_now() + server->reloader.config->drain_timeout);
}

static void on_signal(void *context, int signal) {
    struct server *server = context;
    if (signal == SIGHUP) {
        reloader_force(&server->reloader);
    } else if (!atomic_exchange(&server->shared.stopping, true)) {
        log_message(LEVEL_INFO, "stopping once running requests have finished");
        timer_set(server->loop, &server->next_step,
                  clock_now() + server->reloader.config->drain_delay);
    } else if (signal == SIGINT) { /* a second Ctrl-C; a repeated SIGTERM is ignored */
        stop_now(server);
    }
}

/* Drops expired reasoning from the cache even while no requests arrive. */
static void sweep(void *context) {
    struct server *server = context;
    carry_cache_sweep(server->shared.carry, clock_now());
    timer_set(server->loop, &server->sweep, clock_now() + SWEEP_INTERVAL);
}

static bool watch_signals(struct server *server, struct buf *why) {
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, 0};
    server->loop = loop_new();
    return (server->loop && loop_watch_signals(server->loop, signals, on_signal, server)) ||
           explain(why, "cannot start: %s", strerror(errno));
}

static bool listen_for_monitoring(struct server *server, struct buf *why) {
    struct address address = server->reloader.config->metrics_listen;
    if (!address.length)
        return true;
    server->monitoring = monitoring_listen(&server->shared, server->loop, &address, why);
    if (server->monitoring)
        log_message(LEVEL_INFO, "serving metrics and health checks at %s", address.text);
    return server->monitoring;
}

static bool start(struct server *server, struct buf *why) {
    struct config *config = server->reloader.config;
    if (!watch_signals(server, why) ||
        (server->shared.listener = listener_open(&server->address, why)) < 0 ||
        !shared_open(&server->shared, config, why) || !listen_for_monitoring(server, why))
        return false;
    while (server->shared.worker_count < config->threads) {
        struct worker *worker = worker_start(&server->shared, server->reloader.config, why);
        if (!worker)
            return false;
        server->shared.workers[server->shared.worker_count] = worker;
        server->shared.worker_count++;
    }
    if (server->shared.carry)
        sweep(server);
    reloader_start(&server->reloader, server->loop);
    log_message(LEVEL_INFO, "listening on %s%s, sending to %s%s",
                address_path(&server->address) ? ""
                : config->tls_cert             ? "https://"
                                               : "http://",
                server->address.text, config->upstream.origin, config->upstream.path);
    return true;
}

bool server_run(struct config *config, struct buf *why) {
    struct server server = {.shared = {.listener = -1},
                            .reloader = {.shared = &server.shared, .config = config_retain(config)},
                            .address = config->listen,
                            .next_step = {.run = drain, .context = &server},
                            .sweep = {.run = sweep, .context = &server}};
    heap_init(config->max_buffered / 4 / config->threads);
    upstream_init();
    log_start(STDERR_FILENO, config->log_format);
    bool started = start(&server, why);
    if (started)
        loop_run(server.loop);
    stop_listening(&server);
    monitoring_close(server.monitoring);
    for (size_t at = 0; at < server.shared.worker_count; at++)
        worker_stop(server.shared.workers[at]);
    shared_close(&server.shared);
    log_stop();
    if (server.loop)
        loop_free(server.loop);
    reloader_free(&server.reloader);
    return started;
}
