#include "server/observe/traces/exporter.h"

#include <errno.h>

#include "base/hash.h"
#include "base/thread.h"
#include "server/observe/log.h"
#include "server/observe/traces/otlp.h"
#include "upstream/pool.h"

enum { MAX_ATTEMPTS = 3 };

static const int64_t FIRST_RETRY = SECOND;
static const int64_t LONGEST_RETRY = 30 * SECOND;
static const int64_t FLUSH_LIMIT = 2 * SECOND;

struct batch {
    struct link link;
    struct buf spans;
    size_t count;
};

struct exporter {
    struct config *config;
    const struct tracing *tracing;
    struct loop *loop;
    pthread_t thread;
    atomic_uint_fast64_t dropped;

    pthread_mutex_t lock;
    struct link batches; /* oldest first; all but the last are full */
    size_t queued;       /* the number of spans in `batches` */

    /* Only the exporter's thread uses the members below. */
    struct transport *transport;
    struct timer delay; /* running while a partial batch waits for more spans */
    struct timer flush_limit;
    bool is_stopping;
    bool is_failing;

    /* The export in progress. */
    size_t count; /* the number of spans; 0 if no export is in progress */
    struct rope body;
    unsigned attempts;
    struct transfer *transfer;
    struct timer timer; /* the attempt's timeout, or else the wait for the next attempt */
    int status;
    int64_t retry_after;
};

static void advance(void *context);

/* The queue */

static struct batch *batch_at(struct link *link) {
    return OWNER_OF(link, struct batch, link);
}

static void start_delay(void *context) {
    struct exporter *exporter = context;
    if (!timer_is_set(&exporter->delay))
        timer_set(exporter->loop, &exporter->delay, clock_now() + exporter->tracing->delay);
}

void exporter_add(struct exporter *exporter, struct slice spans, size_t count) {
    const struct tracing *tracing = exporter->tracing;
    struct link *batches = &exporter->batches;
    pthread_mutex_lock(&exporter->lock);
    if (exporter->queued + count > tracing->max_queued) {
        atomic_fetch_add(&exporter->dropped, count);
        pthread_mutex_unlock(&exporter->lock);
        return;
    }
    if (list_is_empty(batches) || batch_at(batches->previous)->count >= tracing->max_batch) {
        list_append(batches, &NEW(struct batch)->link);
        loop_post(exporter->loop, start_delay, exporter);
    }
    struct batch *batch = batch_at(batches->previous);
    otlp_join(tracing->encoding, &batch->spans, spans);
    batch->count += count;
    exporter->queued += count;
    if (batch->count >= tracing->max_batch)
        loop_post(exporter->loop, advance, exporter);
    pthread_mutex_unlock(&exporter->lock);
}

/* Takes the oldest batch off the queue, if it has at least `least` spans. */
static struct batch *take_batch(struct exporter *exporter, size_t least) {
    struct batch *batch = NULL;
    pthread_mutex_lock(&exporter->lock);
    if (!list_is_empty(&exporter->batches) && batch_at(exporter->batches.next)->count >= least) {
        batch = batch_at(exporter->batches.next);
        list_remove(&batch->link);
        exporter->queued -= batch->count;
    }
    pthread_mutex_unlock(&exporter->lock);
    return batch;
}

static void free_batch(struct batch *batch) {
    buf_free(&batch->spans);
    alloc_free(batch);
}

/* An export */

/* The statuses that OTLP says to retry, and 0 for no answer. */
static bool is_temporary(int status) {
    return status == 0 || status == 429 || status == 502 || status == 503 || status == 504;
}

int64_t exporter_retry_wait(unsigned attempts, int64_t retry_after) {
    int64_t least = MAX(FIRST_RETRY << (attempts - 1), retry_after);
    uint32_t jitter;
    random_fill(&jitter, sizeof jitter);
    return least + jitter % (least / 2);
}

/* `problem` is NULL after a success. */
static void end_attempt(struct exporter *exporter, const char *problem) {
    exporter->transfer = NULL;
    timer_cancel(exporter->loop, &exporter->timer);
    if (problem && !exporter->is_failing)
        log_message(LEVEL_WARNING, "traces are not reaching the collector. %s", problem);
    else if (!problem && exporter->is_failing)
        log_message(LEVEL_INFO, "traces are reaching the collector again");
    exporter->is_failing = problem != NULL;
    if (problem && is_temporary(exporter->status) && exporter->attempts < MAX_ATTEMPTS &&
        !exporter->is_stopping) {
        int64_t wait = exporter_retry_wait(exporter->attempts, exporter->retry_after);
        timer_set(exporter->loop, &exporter->timer, clock_now() + wait);
        return;
    }
    if (problem)
        atomic_fetch_add(&exporter->dropped, exporter->count);
    exporter->count = 0;
    rope_free(&exporter->body);
    advance(exporter);
}

static void on_head(void *context, int status, const struct headers *headers) {
    struct exporter *exporter = context;
    uint64_t seconds = 0;
    exporter->status = status;
    if (slice_to_uint(headers_get(headers, "retry-after"), &seconds))
        exporter->retry_after = (int64_t)MIN(seconds, (uint64_t)(LONGEST_RETRY / SECOND)) * SECOND;
}

static void on_data(void *context, struct slice bytes) {
    (void)context, (void)bytes;
}

static void on_end(void *context, const struct api_error *failure) {
    struct exporter *exporter = context;
    struct buf problem = {0};
    if (exporter->status)
        buf_printf(&problem, "The collector answered %d.", exporter->status);
    else
        buf_add(&problem, buf_slice(&failure->message));
    end_attempt(exporter, exporter->status / 100 == 2 ? NULL : buf_text(&problem));
    buf_free(&problem);
}

static void start_attempt(struct exporter *exporter) {
    static const struct transfer_events events = {on_head, on_data, on_end, NULL};
    struct transfer_request request = {.method = "POST",
                                       .url = exporter->tracing->url,
                                       .headers = &exporter->tracing->headers,
                                       .body = &exporter->body};
    exporter->attempts++;
    exporter->status = 0;
    exporter->retry_after = 0;
    exporter->transfer =
        exporter->transport->start(exporter->transport, &request, &events, exporter);
    timer_set(exporter->loop, &exporter->timer, clock_now() + exporter->tracing->timeout);
}

static void on_timer(void *context) {
    struct exporter *exporter = context;
    if (!exporter->transfer) {
        start_attempt(exporter);
        return;
    }
    exporter->transport->cancel(exporter->transfer);
    end_attempt(exporter, "No answer came within OTEL_EXPORTER_OTLP_TIMEOUT.");
}

/* Starts the next export, if one is due and none is in progress. */
static void advance(void *context) {
    struct exporter *exporter = context;
    const struct tracing *tracing = exporter->tracing;
    if (exporter->count)
        return;
    bool may_wait = timer_is_set(&exporter->delay) && !exporter->is_stopping;
    struct batch *batch = take_batch(exporter, may_wait ? tracing->max_batch : 1);
    if (!batch) {
        if (exporter->is_stopping)
            loop_stop(exporter->loop);
        return;
    }
    exporter->count = batch->count;
    exporter->attempts = 0;
    exporter->body = (struct rope){
        .own = otlp_request(tracing->encoding, &tracing->resource, buf_slice(&batch->spans))};
    free_batch(batch);
    start_attempt(exporter);
}

/* The thread */

static void give_up(void *context) {
    struct exporter *exporter = context;
    log_message(LEVEL_WARNING, "the collector is too slow, so the last traces are lost");
    if (exporter->transfer)
        exporter->transport->cancel(exporter->transfer);
    timer_cancel(exporter->loop, &exporter->timer);
    loop_stop(exporter->loop);
}

static void flush(void *context) {
    struct exporter *exporter = context;
    exporter->is_stopping = true;
    timer_set(exporter->loop, &exporter->flush_limit, clock_now() + FLUSH_LIMIT);
    if (exporter->count && !exporter->transfer) /* skip the wait before a retry */
        start_attempt(exporter);
    advance(exporter);
}

static void *run(void *loop) {
    loop_run(loop);
    return NULL;
}

static void free_exporter(struct exporter *exporter) {
    if (exporter->loop) {
        pool_free(exporter->transport);
        loop_free(exporter->loop);
    }
    LIST_EACH(link, &exporter->batches)
        free_batch(batch_at(link));
    rope_free(&exporter->body);
    pthread_mutex_destroy(&exporter->lock);
    config_release(exporter->config);
    alloc_free(exporter);
}

struct exporter *exporter_start(struct config *config, struct buf *why) {
    struct exporter *exporter = alloc_bytes(sizeof *exporter);
    *exporter = (struct exporter){.config = config_retain(config),
                                  .tracing = &config->tracing,
                                  .loop = loop_new(),
                                  .delay = {.run = advance, .context = exporter},
                                  .flush_limit = {.run = give_up, .context = exporter},
                                  .timer = {.run = on_timer, .context = exporter}};
    pthread_mutex_init(&exporter->lock, NULL);
    list_init(&exporter->batches);
    if (exporter->loop) {
        struct pool_options options = {.peer = "collector",
                                       .ca_file = config->tracing.ca_file,
                                       .connect_timeout = config->tracing.timeout,
                                       .keep_idle = 30 * SECOND};
        exporter->transport = pool_new(exporter->loop, &options);
        if (thread_start(&exporter->thread, run, exporter->loop))
            return exporter;
    }
    explain(why, "cannot start the thread that exports traces: %s", strerror(errno));
    free_exporter(exporter);
    return NULL;
}

void exporter_stop(struct exporter *exporter) {
    if (!exporter)
        return;
    loop_post(exporter->loop, flush, exporter);
    pthread_join(exporter->thread, NULL);
    free_exporter(exporter);
}

const struct config *exporter_config(const struct exporter *exporter) {
    return exporter->config;
}

uint64_t exporter_dropped_spans(struct exporter *exporter) {
    return atomic_load(&exporter->dropped);
}
