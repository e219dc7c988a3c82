#include "server/shared.h"

enum {
    MEMORY_GRAIN = 8 * 1024,
    CONNECTION_BYTES = 40 * 1024,
    SPARE_DESCRIPTORS = 16,
    DESCRIPTORS_PER_THREAD = 8,
};

struct pool_options pool_options_of(struct shared *shared, const struct config *config) {
    struct pool_options options = policy_pool_options(config);
    options.memory = &shared->memory;
    return options;
}

/* The limit on client connections. It is set by two resources: the descriptors that upstream
 * connections do not need, and an eighth of memory. The limit is above max-requests, so that an
 * excess client can still connect and get a 503. */
static size_t max_connections(const struct config *config) {
    size_t taken = SPARE_DESCRIPTORS + DESCRIPTORS_PER_THREAD * config->threads;
    size_t left = config->machine.descriptors - MIN(taken, config->machine.descriptors / 2);
    size_t by_memory = MAX(config->machine.memory / 8 / CONNECTION_BYTES, config->max_requests * 2);
    return MIN(left - MIN(config->max_requests, left * 2 / 5), by_memory);
}

static void count_verdict(void *context, const char *verdict) {
    metrics_count_shadow(((struct shared *)context)->metrics, verdict);
}

static void count_shed(void *context, const char *stop_cause) {
    struct shared *shared = context;
    count_verdict(context, "shed");
    if (stop_cause && !atomic_exchange(&shared->warned_of_shadow, true))
        log_message(LEVEL_WARNING, "shadowing has stopped: %s", stop_cause);
}

static void log_warning(const char *sentence) {
    log_message(LEVEL_WARNING, "%s", sentence);
}

static bool start_shadow_and_capture(struct shared *shared, const struct config *config,
                                     struct buf *why) {
    struct shadow_options shadow = {
        .share = config->shadow,
        .out = config->shadow_out,
        .concurrency = (unsigned)config->shadow_concurrency,
        .calls = config->shadow_calls,
        .disk = config->shadow_disk,
        .memory = &shared->memory,
        .pool = pool_options_of(shared, config),
        .assessed = count_verdict,
        .shed = count_shed,
        .context = shared,
    };
    struct capture_options capture = {.path = config->capture,
                                      .disk = config->capture_disk,
                                      .memory = &shared->memory,
                                      .warn = log_warning};
    return (config->shadow == 0 || (shared->shadow = shadow_start(&shadow, why))) &&
           (!config->capture || (shared->capture = capture_start(&capture, why)));
}

static void log_learned(const char *sentence) {
    log_message(LEVEL_INFO, "%s", sentence);
}

static void log_store(bool is_failing, const char *sentence) {
    log_message(is_failing ? LEVEL_WARNING : LEVEL_INFO, "%s", sentence);
}

static struct store *new_store(const struct config *config) {
    return store_new(&(struct store_options){.url = config->carry_store,
                                             .password = config->carry_store_password,
                                             .ca_file = config->carry_store_ca_file,
                                             .max_age = config->carry_age,
                                             .timeout = config->carry_store_timeout,
                                             .log = log_store});
}

bool shared_open(struct shared *shared, struct config *config, struct buf *why) {
    shared->requests = (struct budget){.limit = config->max_requests, .grain = 1};
    shared->connections = (struct budget){.limit = max_connections(config), .grain = 1};
    shared->memory = (struct budget){.limit = config->max_buffered, .grain = MEMORY_GRAIN};
    buf_add_text(&shared->via, "1.1 c2r-");
    random_add_hex(&shared->via, 4);
    buf_text(&shared->via);
    shared->metrics = metrics_new();
    shared->origins = origins_new();
    shared->canary = canary_new();
    shared->quirks = quirks_new(log_learned);
    if (config->carry_memory)
        shared->carry = carry_cache_new(config->carry_memory, config->carry_age);
    if (*config->carry_store.authority)
        shared->store = new_store(config);
    return (!config->tracing.url || (shared->exporter = exporter_start(config, why))) &&
           start_shadow_and_capture(shared, config, why);
}

void shared_reconfigure(struct shared *shared, const struct config *config) {
    quirks_forget(shared->quirks);
    if (shared->store)
        store_set_password(shared->store, config->carry_store_password);
}

struct gauges shared_gauges(struct shared *shared) {
    return (struct gauges){
        .requests_in_flight = atomic_load(&shared->requests.used),
        .bytes_in_flight = atomic_load(&shared->memory.used),
        .carry_bytes = shared->carry ? carry_cache_sweep(shared->carry, clock_now()) : 0,
        .dropped_spans = shared->exporter ? exporter_dropped_spans(shared->exporter) : 0,
        .has_store = shared->store != NULL,
        .store = shared->store ? store_figures(shared->store) : (struct store_figures){0},
    };
}

void shared_close(struct shared *shared) {
    if (shared->shadow)
        shadow_stop(shared->shadow);
    if (shared->capture)
        capture_stop(shared->capture);
    exporter_stop(shared->exporter);
    if (shared->metrics)
        metrics_free(shared->metrics);
    store_free(shared->store);
    carry_cache_free(shared->carry);
    origins_free(shared->origins);
    canary_free(shared->canary);
    quirks_free(shared->quirks);
    buf_free(&shared->via);
}
