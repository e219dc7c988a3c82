#include "server/observe/metrics.h"

#include <pthread.h>

#include "server/observe/log.h"
#include "server/observe/series.h"
#include "translate/request/fields.h"

enum { MAX_MODELS = 100, MAX_OTHER_VALUES = 48, CACHE_LINE = 64 };

/* Only a scrape ever competes for the lock. */
struct metrics_shard {
    pthread_mutex_t lock;
    struct counter_map counters;
    struct metrics *metrics;
    char padding[CACHE_LINE]; /* keeps the next shard off this one's cache line */
};

struct metrics {
    struct label_values *values[LABEL_COUNT];
    struct metrics_shard *common; /* for events that belong to no worker */
    pthread_mutex_t lock;
    VEC(struct metrics_shard *) shards;
};

/* Known fields are reserved, so that fields invented by clients cannot use up their labels. */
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

struct metrics *metrics_new(void) {
    struct metrics *metrics = NEW(struct metrics);
    metrics->values[LABEL_MODEL] = label_values_new(MAX_MODELS);
    label_values_reserve(metrics->values[LABEL_MODEL], S("")); /* of a request that names none */
    metrics->values[LABEL_FIELD] = field_names();
    metrics->values[LABEL_CODE] = label_values_new(MAX_OTHER_VALUES);
    metrics->values[LABEL_VERDICT] = label_values_new(MAX_OTHER_VALUES);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->common = metrics_add_shard(metrics);
    return metrics;
}

void metrics_free(struct metrics *metrics) {
    VEC_EACH(shard, &metrics->shards) {
        pthread_mutex_destroy(&(*shard)->lock);
        counter_map_free(&(*shard)->counters);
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

/* An amount of 0, or UNKNOWN_TOKENS, creates no series. */
static void count(struct counter_map *counters, enum metric metric, unsigned first, unsigned second,
                  int64_t amount) {
    if (amount > 0)
        counter_map_add(counters, series(metric, first, second, 0), (uint64_t)amount);
}

static void count_reply(struct counter_map *counters, unsigned model,
                        const struct reply_summary *reply) {
    if (reply->has_usage) {
        count(counters, METRIC_TOKENS, model, KIND_PROMPT, reply->usage.prompt);
        count(counters, METRIC_TOKENS, model, KIND_COMPLETION, reply->usage.completion);
        count(counters, METRIC_TOKENS, model, KIND_CACHED, reply->usage.cached);
        count(counters, METRIC_TOKENS, model, KIND_CACHE_WRITE, reply->usage.cache_write);
        count(counters, METRIC_TOKENS, model, KIND_REASONING, reply->usage.reasoning);
    }
    for (unsigned finish = 0; finish < FINISH_COUNT; finish++)
        count(counters, METRIC_FINISHES, finish, 0, reply->finishes[finish]);
    count(counters, METRIC_REFUSALS, 0, 0, reply->refusals);
}

static void count_times(struct counter_map *counters, const struct request_record *record,
                        bool succeeded) {
    const struct outcome *outcome = record->outcome;
    if (outcome->first_output_at && succeeded)
        series_observe(counters, series(METRIC_FIRST_TOKEN, outcome->route, 0, 0),
                       outcome->first_output_at - record->started_at);
    if (outcome->sent_at && outcome->upstream_done_at)
        series_observe(counters, series(METRIC_UPSTREAM_TIME, outcome->route, 0, 0),
                       outcome->upstream_done_at - outcome->sent_at);
    if (outcome->route == ROUTE_RESPONSES)
        series_observe(counters, series(METRIC_OWN_TIME, 0, 0, 0), outcome->translating);
}

void metrics_record(struct metrics_shard *shard, const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    struct counter_map *counters = &shard->counters;
    unsigned status = (uint16_t)record_status(record);
    bool has_2xx = status / 100 == 2;
    /* A model gets a label only once a request for it succeeds, so invented names take no room. */
    bool is_served = has_2xx && !*outcome->error_code;
    unsigned model = number_of(shard, LABEL_MODEL, record->model, is_served);

    pthread_mutex_lock(&shard->lock);
    counter_map_add(counters, series(METRIC_REQUESTS, outcome->route, model, status), 1);
    if (has_2xx && !is_served)
        count(counters, METRIC_LATE_FAILURES,
              number_of(shard, LABEL_CODE, slice_of(outcome->error_code), true), 0, 1);
    VEC_EACH(change, &outcome->changes)
        count(counters, METRIC_CHANGES,
              number_of(shard, LABEL_FIELD, slice_of(change->field), is_served), change->fate, 1);
    count(counters, METRIC_ABANDONED, 0, 0, record->client_left);
    count(counters, METRIC_CALLS, outcome->route, 0, outcome->calls);
    count(counters, METRIC_CARRY, CARRY_HIT, 0, outcome->carry_hits);
    count(counters, METRIC_CARRY, CARRY_MISS, 0, outcome->carry_misses);
    count(counters, METRIC_CARRY, CARRY_REJECTED, 0, outcome->carry_rejected);
    count_reply(counters, model, &outcome->reply);
    count_times(counters, record, has_2xx);
    pthread_mutex_unlock(&shard->lock);
}

static void count_event(struct metrics_shard *shard, enum metric metric, unsigned label) {
    pthread_mutex_lock(&shard->lock);
    count(&shard->counters, metric, label, 0, 1);
    pthread_mutex_unlock(&shard->lock);
}

void metrics_count_shadow(struct metrics *metrics, const char *verdict) {
    struct metrics_shard *shard = metrics->common;
    count_event(shard, METRIC_SHADOW, number_of(shard, LABEL_VERDICT, slice_of(verdict), true));
}

void metrics_count_reload(struct metrics *metrics, bool succeeded) {
    count_event(metrics->common, METRIC_RELOADS, succeeded);
}

void metrics_write(struct metrics *metrics, const struct gauges *gauges, struct buf *out) {
    struct counter_map counters = {0};
    pthread_mutex_lock(&metrics->lock);
    VEC_EACH(shard, &metrics->shards) {
        pthread_mutex_lock(&(*shard)->lock);
        counter_map_merge(&counters, &(*shard)->counters);
        pthread_mutex_unlock(&(*shard)->lock);
    }
    pthread_mutex_unlock(&metrics->lock);
    counter_map_add(&counters, series(METRIC_DROPPED_LINES, 0, 0, 0), log_dropped_lines());
    counter_map_add(&counters, series(METRIC_IN_FLIGHT, 0, 0, 0), gauges->requests_in_flight);
    counter_map_add(&counters, series(METRIC_BUFFERED, 0, 0, 0), gauges->bytes_in_flight);
    counter_map_add(&counters, series(METRIC_CARRY_BYTES, 0, 0, 0), gauges->carry_bytes);
    counter_map_add(&counters, series(METRIC_BUILD, 0, 0, 0), 1);
    series_write(&counters, metrics->values, out);
}
