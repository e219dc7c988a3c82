#include "server/server.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/heap.h"
#include "server/listener.h"
#include "server/worker.h"

static const int64_t SWEEP_INTERVAL = 10 * SECOND;

struct proxy {
    struct shared shared;
    struct config *config;
    struct address address;
    struct loop *loop;
    VEC(struct worker *) workers;
    size_t draining; /* workers that still have connections */
    struct timer next_step;
    struct timer sweep;
};

static void stop_listening(struct proxy *proxy) {
    if (proxy->shared.listener < 0)
        return;
    listener_turn_away(proxy->shared.listener);
    VEC_EACH(worker, &proxy->workers)
        worker_stop_listening(*worker);
    listener_close(proxy->shared.listener, &proxy->address);
    proxy->shared.listener = -1;
}

static void give_up(void *context) {
    struct proxy *proxy = context;
    log_message(LEVEL_WARNING, "cutting off %zu requests",
                atomic_load(&proxy->shared.requests.used));
    loop_stop(proxy->loop);
}

static void count_drained(void *context) {
    struct proxy *proxy = context;
    if (--proxy->draining == 0)
        loop_stop(proxy->loop);
}

static void report_drained(void *context) {
    loop_post(((struct proxy *)context)->loop, count_drained, context);
}

static void drain(void *context) {
    struct proxy *proxy = context;
    stop_listening(proxy);
    proxy->draining = proxy->workers.count;
    VEC_EACH(worker, &proxy->workers)
        worker_drain(*worker, report_drained, proxy);
    proxy->next_step.run = give_up;
    timer_set(proxy->loop, &proxy->next_step, clock_now() + proxy->config->drain_timeout);
}

static void reload(struct proxy *proxy) {
    struct buf ignored = {0};
    struct buf why = {0};
    struct config *config = config_reload(proxy->config, &ignored, &why);
    metrics_count_reload(proxy->shared.metrics, config != NULL);
    if (config) {
        VEC_EACH(worker, &proxy->workers)
            worker_reconfigure(*worker, config);
        config_release(proxy->config);
        proxy->config = config;
        log_message(LEVEL_INFO, "reloaded the configuration");
    } else {
        log_message(LEVEL_ERROR, "reload failed, keeping the old configuration: %s",
                    buf_text(&why));
    }
    if (config && ignored.size)
        log_message(LEVEL_WARNING, "these changes need a restart: %s", buf_text(&ignored));
    buf_free(&ignored);
    buf_free(&why);
}

static void on_signal(void *context, int signal) {
    struct proxy *proxy = context;
    if (signal == SIGHUP) {
        reload(proxy);
    } else if (!atomic_exchange(&proxy->shared.stopping, true)) {
        log_message(LEVEL_INFO, "stopping once running requests have finished");
        timer_set(proxy->loop, &proxy->next_step, clock_now() + proxy->config->drain_delay);
    } else if (signal == SIGINT) { /* a second Ctrl-C; supervisors repeat SIGTERM idly */
        give_up(proxy);
    }
}

/* Reasoning expires on time even if no request comes. */
static void sweep(void *context) {
    struct proxy *proxy = context;
    carry_cache_sweep(proxy->shared.carry, clock_now());
    timer_set(proxy->loop, &proxy->sweep, clock_now() + SWEEP_INTERVAL);
}

static bool take_signals(struct proxy *proxy, struct buf *why) {
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, 0};
    proxy->loop = loop_new();
    return (proxy->loop && loop_watch_signals(proxy->loop, signals, on_signal, proxy)) ||
           explain(why, "cannot start: %s", strerror(errno));
}

static bool start(struct proxy *proxy, struct buf *why) {
    const struct config *config = proxy->config;
    if (!take_signals(proxy, why) ||
        (proxy->shared.listener = listener_open(&proxy->address, why)) < 0 ||
        !shared_open(&proxy->shared, config, why))
        return false;
    while (proxy->workers.count < config->threads) {
        struct worker *worker = worker_start(&proxy->shared, proxy->config, why);
        if (!worker)
            return false;
        VEC_PUSH(&proxy->workers, worker);
    }
    if (proxy->shared.carry)
        sweep(proxy);
    log_message(LEVEL_INFO, "listening on %s%s, sending to %s%s",
                address_path(&proxy->address) ? ""
                : config->tls_cert            ? "https://"
                                              : "http://",
                proxy->address.text, config->upstream.origin, config->upstream.path);
    return true;
}

bool proxy_serve(struct config *config, struct buf *why) {
    struct proxy proxy = {.shared = {.listener = -1},
                          .config = config_retain(config),
                          .address = config->listen,
                          .next_step = {.run = drain, .context = &proxy},
                          .sweep = {.run = sweep, .context = &proxy}};
    heap_init(config->max_buffered / 4 / config->threads);
    upstream_init();
    log_start(STDERR_FILENO, config->log_format);
    bool started = start(&proxy, why);
    if (started)
        loop_run(proxy.loop);
    stop_listening(&proxy);
    VEC_EACH(worker, &proxy.workers)
        worker_stop(*worker);
    alloc_free(proxy.workers.items);
    shared_close(&proxy.shared);
    log_stop();
    if (proxy.loop)
        loop_free(proxy.loop);
    config_release(proxy.config);
    return started;
}
