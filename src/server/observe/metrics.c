#include "server/observe/metrics.h"

#include <pthread.h>
#include <stdatomic.h>

#include "server/observe/log.h"
#include "server/observe/series.h"
#include "translate/request/fields.h"

enum { MAX_MODELS = 100, MAX_CODES = 100, MAX_OTHER_VALUES = 48, CACHE_LINE = 64 };

/* One thread's counters. Only a scrape ever competes for the lock. */
struct metrics_shard {
    pthread_mutex_t lock;
    struct counters counters;
    struct metrics *metrics;
    char padding[CACHE_LINE]; /* keeps the next shard off this one's cache line */
};

struct metrics {
    struct label_values *values[LABEL_COUNT];
    struct metrics_shard *common; /* for events that belong to no worker */
    atomic_bool has_reload_failed;
    pthread_mutex_t lock;
    VEC(struct metrics_shard *) shards;
};

/* Known fields are added in advance, so that field names invented by clients cannot crowd them out
 * of the label's values. */
static struct label_values *field_names(void) {
    static const char *const not_in_the_table[] = {"route",
                                                   "messages.name",
                                                   "messages.audio",
                                                   "messages.function_call",
                                                   "messages.tool_calls.id",
                                                   "messages.tool_call_id",
                                                   "messages.content",
                                                   "messages.content.prompt_cache_breakpoint",
                                                   "messages.acknowledged_safety_checks",
                                                   "response_format.json_schema"};
    struct label_values *values = label_values_new(MAX_OTHER_VALUES);
    for (size_t at = 0; at < field_mapping_count; at++)
        label_values_reserve(values, field_mappings[at].chat);
    for (size_t at = 0; at < COUNT_OF(not_in_the_table); at++)
        label_values_reserve(values, slice_of(not_in_the_table[at]));
    return values;
}

/* The values of a label that does not apply to every request, and so may be empty. */
static struct label_values *optional_values(size_t room) {
    struct label_values *values = label_values_new(room);
    label_values_reserve(values, S(""));
    return values;
}

struct metrics *metrics_new(void) {
    struct metrics *metrics = NEW(struct metrics);
    metrics->values[LABEL_MODEL] = optional_values(MAX_MODELS);
    metrics->values[LABEL_UPSTREAM_MODEL] = optional_values(MAX_MODELS);
    metrics->values[LABEL_FIELD] = field_names();
    metrics->values[LABEL_CODE] = optional_values(MAX_CODES);
    metrics->values[LABEL_VERDICT] = label_values_new(MAX_OTHER_VALUES);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->common = metrics_add_shard(metrics);
    return metrics;
}

void metrics_free(struct metrics *metrics) {
    VEC_EACH(shard, &metrics->shards) {
        pthread_mutex_destroy(&(*shard)->lock);
        counters_free(&(*shard)->counters);
        alloc_free(*shard);
    }
    for (int label = 0; label < LABEL_COUNT; label++)
        if (metrics->values[label])
            label_values_free(metrics->values[label]);
    pthread_mutex_destroy(&metrics->lock);
    alloc_free(metrics->shards.items);
    alloc_free(metrics);
}

struct metrics_shard *metrics_add_shard(struct metrics *metrics) {
    struct metrics_shard *shard = NEW(struct metrics_shard);
    shard->metrics = metrics;
    pthread_mutex_init(&shard->lock, NULL);
    pthread_mutex_lock(&metrics->lock);
    VEC_PUSH(&metrics->shards, shard);
    pthread_mutex_unlock(&metrics->lock);
    return shard;
}

static unsigned number_of(const struct metrics_shard *shard, enum label label, struct slice name,
                          bool admit) {
    return label_values_number(shard->metrics->values[label], name, admit);
}

/* Adds to a series. An amount of 0, or UNKNOWN_TOKENS, creates no series. */
static void count(struct counters *counters, uint64_t key, int64_t amount) {
    if (amount > 0)
        counters_add(counters, key, (uint64_t)amount);
}

static bool is_renamed(const struct outcome *outcome) {
    VEC_EACH(change, &outcome->changes)
        if (change->fate == FATE_RENAMED && strcmp(change->field, "model") == 0)
            return true;
    return false;
}

/* The key of the request's series in requests_total. Clients can invent model names, so a model is
 * labelled "other" until it is known to be real: it has answered a POST, or a rule has renamed a
 * model to it. A GET proves nothing, since it may succeed for any model name. */
static uint64_t series_of_request(const struct metrics_shard *shard,
                                  const struct request_record *record, bool is_served) {
    const struct outcome *outcome = record->outcome;
    bool has_answered = is_served && slice_is(record->method, "POST");
    return SERIES(METRIC_REQUESTS, outcome->route, record_side(record),
                  number_of(shard, LABEL_MODEL, record->model, has_answered),
                  number_of(shard, LABEL_UPSTREAM_MODEL, slice_of(outcome->model),
                            has_answered || is_renamed(outcome)),
                  (unsigned)MIN(record_status(record), MAX_LABEL_NUMBER));
}

static void count_reply(struct counters *counters, uint64_t request,
                        const struct reply_summary *reply) {
    const struct usage *usage = &reply->usage;
    if (reply->has_usage) {
        count(counters, series_like(request, METRIC_WITH_USAGE, 0), 1);
        count(counters, series_like(request, METRIC_TOKENS, KIND_PROMPT), usage->prompt);
        count(counters, series_like(request, METRIC_TOKENS, KIND_COMPLETION), usage->completion);
        count(counters, series_like(request, METRIC_TOKENS, KIND_CACHED), usage->cached);
        count(counters, series_like(request, METRIC_TOKENS, KIND_CACHE_WRITE), usage->cache_write);
        count(counters, series_like(request, METRIC_TOKENS, KIND_REASONING), usage->reasoning);
    }
    for (unsigned finish = 0; finish < FINISH_COUNT; finish++)
        count(counters, series_like(request, METRIC_FINISHES, finish), reply->finishes[finish]);
    count(counters, series_like(request, METRIC_REFUSALS, 0), reply->refusals);
}

static void count_times(struct counters *counters, uint64_t request,
                        const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    if (outcome->first_output_at && record->status / 100 == 2)
        series_observe(counters, series_like(request, METRIC_FIRST_TOKEN, 0),
                       outcome->first_output_at - record->started_at);
    if (outcome->sent_at && outcome->upstream_done_at)
        series_observe(counters, series_like(request, METRIC_UPSTREAM_TIME, 0),
                       outcome->upstream_done_at - outcome->sent_at);
    if (outcome->route == ROUTE_RESPONSES)
        series_observe(counters, SERIES(METRIC_OWN_TIME, 0), outcome->translating);
}

static void count_carry_over(struct counters *counters, const struct outcome *outcome) {
    for (unsigned result = 0; result < RECALL_RESULT_COUNT; result++)
        count(counters, SERIES(METRIC_CARRY_TURNS, result), outcome->carry.turns[result]);
    for (unsigned reason = 0; reason < DISCARD_REASON_COUNT; reason++)
        count(counters, SERIES(METRIC_CARRY_DISCARDS, reason), outcome->carry.discarded[reason]);
}

static void count_error(struct metrics_shard *shard, uint64_t request,
                        const struct request_record *record) {
    const char *name = record->outcome->error_code;
    unsigned code = number_of(shard, LABEL_CODE, slice_of(*name ? name : "unknown"), true);
    count(&shard->counters, series_like(request, METRIC_ERRORS, code), 1);
    count(&shard->counters, SERIES(METRIC_LATE_FAILURES, code), record->status / 100 == 2);
}

static void count_chat_route(struct metrics_shard *shard, const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    unsigned model = number_of(shard, LABEL_MODEL, record->model, false);
    unsigned code = number_of(shard, LABEL_CODE, slice_of(outcome->rejection_code), true);
    count(&shard->counters, SERIES(METRIC_CHAT_ROUTE, model, outcome->chat_cause, code), 1);
    count(&shard->counters, SERIES(METRIC_NEEDED_CHAT, 0), record_side(record) == SIDE_NEW);
}

void metrics_record(struct metrics_shard *shard, const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    struct counters *counters = &shard->counters;
    bool has_failed = record->status >= 400 || (record->status && *outcome->error_code);
    bool is_served = record->status / 100 == 2 && !has_failed;
    uint64_t request = series_of_request(shard, record, is_served);

    pthread_mutex_lock(&shard->lock);
    count(counters, request, 1);
    if (has_failed)
        count_error(shard, request, record);
    if (outcome->route == ROUTE_CHAT)
        count_chat_route(shard, record);
    VEC_EACH(change, &outcome->changes) {
        unsigned field = number_of(shard, LABEL_FIELD, slice_of(change->field), is_served);
        count(counters, SERIES(METRIC_CHANGES, field, change->fate), 1);
    }
    count(counters, SERIES(METRIC_ABANDONED, 0), record->client_left);
    count(counters, SERIES(METRIC_CALLS, outcome->route), outcome->calls);
    count_carry_over(counters, outcome);
    count_reply(counters, request, &outcome->reply);
    count_times(counters, request, record);
    pthread_mutex_unlock(&shard->lock);
}

static void count_event(struct metrics_shard *shard, enum metric metric, unsigned label) {
    pthread_mutex_lock(&shard->lock);
    count(&shard->counters, SERIES(metric, label), 1);
    pthread_mutex_unlock(&shard->lock);
}

void metrics_count_shadow(struct metrics *metrics, const char *verdict) {
    struct metrics_shard *shard = metrics->common;
    count_event(shard, METRIC_SHADOW, number_of(shard, LABEL_VERDICT, slice_of(verdict), true));
}

void metrics_count_reload(struct metrics *metrics, bool succeeded) {
    metrics->has_reload_failed = !succeeded;
    count_event(metrics->common, METRIC_RELOADS, succeeded);
}

static void add_zero_endings(struct counters *counters, uint64_t like) {
    for (unsigned finish = 0; finish < FINISH_COUNT; finish++)
        counters_add(counters, series_like(like, METRIC_FINISHES, finish), 0);
    counters_add(counters, series_like(like, METRIC_REFUSALS, 0), 0);
}

/* Adds a shard's counters to `total`. Finish reasons and refusals start at 0 for each model that
 * has answered, so that Prometheus sees their first increase. */
static void add_shard(struct counters *total, struct metrics_shard *shard) {
    pthread_mutex_lock(&shard->lock);
    VEC_EACH(counter, &shard->counters.all) {
        counters_add(total, (*counter)->key, (*counter)->value);
        if (series_metric((*counter)->key) == METRIC_FINISHES)
            add_zero_endings(total, (*counter)->key);
    }
    pthread_mutex_unlock(&shard->lock);
}

void metrics_write(struct metrics *metrics, const struct gauges *gauges, struct buf *out) {
    struct counters counters = {0};
    pthread_mutex_lock(&metrics->lock);
    VEC_EACH(shard, &metrics->shards)
        add_shard(&counters, *shard);
    pthread_mutex_unlock(&metrics->lock);
    /* Finish reasons and refusals always have a series with value 0, so that queries which sum them
     * have a result before the first reply. */
    add_zero_endings(&counters,
                     SERIES(METRIC_NONE, ROUTE_RESPONSES, SIDE_NEW,
                            number_of(metrics->common, LABEL_MODEL, S(""), false),
                            number_of(metrics->common, LABEL_UPSTREAM_MODEL, S(""), false)));
    counters_add(&counters, SERIES(METRIC_LAST_RELOAD, 0), !metrics->has_reload_failed);
    counters_add(&counters, SERIES(METRIC_DROPPED_LINES, 0), log_dropped_lines());
    counters_add(&counters, SERIES(METRIC_DROPPED_SPANS, 0), gauges->dropped_spans);
    counters_add(&counters, SERIES(METRIC_IN_FLIGHT, 0), gauges->requests_in_flight);
    counters_add(&counters, SERIES(METRIC_BUFFERED, 0), gauges->bytes_in_flight);
    counters_add(&counters, SERIES(METRIC_CARRY_BYTES, 0), gauges->carry_bytes);
    if (gauges->has_store)
        counters_add(&counters, SERIES(METRIC_STORE_UP, 0), gauges->store.is_up);
    counters_add(&counters, SERIES(METRIC_STORE_FAILURES, 0), gauges->store.failures);
    counters_add(&counters, SERIES(METRIC_BUILD, 0), 1);
    series_write(&counters, metrics->values, out);
}
