#include "server/observe/metrics.h"

#include <pthread.h>

#include "server/observe/log.h"
#include "server/observe/series.h"
#include "translate/request/fields.h"

enum { MAX_MODELS = 100, MAX_OTHER_WORDS = 48, CACHE_LINE = 64 };

/* Only a scrape ever competes for the lock. */
struct metrics_shard {
    pthread_mutex_t lock;
    struct sums sums;
    struct metrics *metrics;
    char apart[CACHE_LINE]; /* from the next shard on the heap */
};

struct metrics {
    struct vocabulary *words[LABEL_COUNT];
    struct metrics_shard *common; /* for events that belong to no worker */
    pthread_mutex_t lock;
    VEC(struct metrics_shard *) shards;
};

/* A client can have a field reported by inventing one, so the real ones are there from the start.
 */
static struct vocabulary *field_names(void) {
    static const char *const beyond_the_table[] = {"route",
                                                   "messages.name",
                                                   "messages.audio",
                                                   "messages.function_call",
                                                   "messages.tool_calls.id",
                                                   "messages.tool_call_id",
                                                   "messages.content",
                                                   "messages.content.prompt_cache_breakpoint",
                                                   "messages.acknowledged_safety_checks",
                                                   "response_format.json_schema"};
    struct vocabulary *words = vocabulary_new(MAX_OTHER_WORDS);
    for (size_t at = 0; at < field_mapping_count; at++)
        vocabulary_reserve(words, field_mappings[at].chat);
    for (size_t at = 0; at < COUNT_OF(beyond_the_table); at++)
        vocabulary_reserve(words, slice_of(beyond_the_table[at]));
    return words;
}

struct metrics *metrics_new(void) {
    struct metrics *metrics = NEW(struct metrics);
    metrics->words[LABEL_MODEL] = vocabulary_new(MAX_MODELS);
    vocabulary_reserve(metrics->words[LABEL_MODEL], S("")); /* of a request that names none */
    metrics->words[LABEL_FIELD] = field_names();
    metrics->words[LABEL_CODE] = vocabulary_new(MAX_OTHER_WORDS);
    metrics->words[LABEL_VERDICT] = vocabulary_new(MAX_OTHER_WORDS);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->common = metrics_add_shard(metrics);
    return metrics;
}

void metrics_free(struct metrics *metrics) {
    VEC_EACH(shard, &metrics->shards) {
        pthread_mutex_destroy(&(*shard)->lock);
        sums_free(&(*shard)->sums);
        alloc_free(*shard);
    }
    for (int label = 0; label < LABEL_COUNT; label++)
        if (metrics->words[label])
            vocabulary_free(metrics->words[label]);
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
    return vocabulary_number(shard->metrics->words[label], name, admit);
}

/* Nothing and UNKNOWN_TOKENS alike make no series. */
static void count(struct sums *sums, enum metric metric, unsigned first, unsigned second,
                  int64_t amount) {
    if (amount > 0)
        sums_add(sums, series(metric, first, second, 0), (uint64_t)amount);
}

static void count_reply(struct sums *sums, unsigned model, const struct reply_summary *reply) {
    if (reply->has_usage) {
        count(sums, METRIC_TOKENS, model, KIND_PROMPT, reply->usage.prompt);
        count(sums, METRIC_TOKENS, model, KIND_COMPLETION, reply->usage.completion);
        count(sums, METRIC_TOKENS, model, KIND_CACHED, reply->usage.cached);
        count(sums, METRIC_TOKENS, model, KIND_CACHE_WRITE, reply->usage.cache_write);
        count(sums, METRIC_TOKENS, model, KIND_REASONING, reply->usage.reasoning);
    }
    for (unsigned finish = 0; finish < FINISH_COUNT; finish++)
        count(sums, METRIC_FINISHES, finish, 0, reply->finishes[finish]);
    count(sums, METRIC_REFUSALS, 0, 0, reply->refusals);
}

static void count_times(struct sums *sums, const struct request_record *record, bool succeeded) {
    const struct outcome *outcome = record->outcome;
    if (outcome->first_output_at && succeeded)
        series_observe(sums, series(METRIC_FIRST_TOKEN, outcome->route, 0, 0),
                       outcome->first_output_at - record->started_at);
    if (outcome->sent_at && outcome->upstream_done_at)
        series_observe(sums, series(METRIC_UPSTREAM_TIME, outcome->route, 0, 0),
                       outcome->upstream_done_at - outcome->sent_at);
    if (outcome->route == ROUTE_RESPONSES)
        series_observe(sums, series(METRIC_OWN_TIME, 0, 0, 0), outcome->translating);
}

void metrics_record(struct metrics_shard *shard, const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    struct sums *sums = &shard->sums;
    unsigned status = (uint16_t)record_status(record);
    bool has_2xx = status / 100 == 2;
    /* A name earns a label only once the upstream has served it, so invented ones take no room. */
    bool is_served = has_2xx && !*outcome->error_code;
    unsigned model = number_of(shard, LABEL_MODEL, record->model, is_served);

    pthread_mutex_lock(&shard->lock);
    sums_add(sums, series(METRIC_REQUESTS, outcome->route, model, status), 1);
    if (has_2xx && !is_served)
        count(sums, METRIC_LATE_FAILURES,
              number_of(shard, LABEL_CODE, slice_of(outcome->error_code), true), 0, 1);
    VEC_EACH(change, &outcome->changes)
        count(sums, METRIC_CHANGES,
              number_of(shard, LABEL_FIELD, slice_of(change->field), is_served), change->fate, 1);
    count(sums, METRIC_ABANDONED, 0, 0, record->client_left);
    count(sums, METRIC_CALLS, outcome->route, 0, outcome->calls);
    count(sums, METRIC_CARRY, CARRY_HIT, 0, outcome->carry_hits);
    count(sums, METRIC_CARRY, CARRY_MISS, 0, outcome->carry_misses);
    count(sums, METRIC_CARRY, CARRY_REJECTED, 0, outcome->carry_rejected);
    count_reply(sums, model, &outcome->reply);
    count_times(sums, record, has_2xx);
    pthread_mutex_unlock(&shard->lock);
}

static void count_event(struct metrics_shard *shard, enum metric metric, unsigned label) {
    pthread_mutex_lock(&shard->lock);
    count(&shard->sums, metric, label, 0, 1);
    pthread_mutex_unlock(&shard->lock);
}

void metrics_count_shadow(struct metrics_shard *shard, const char *verdict) {
    count_event(shard, METRIC_SHADOW, number_of(shard, LABEL_VERDICT, slice_of(verdict), true));
}

void metrics_count_reload(struct metrics *metrics, bool succeeded) {
    count_event(metrics->common, METRIC_RELOADS, succeeded);
}

void metrics_write(struct metrics *metrics, const struct gauges *gauges, struct buf *out) {
    struct sums sums = {0};
    pthread_mutex_lock(&metrics->lock);
    VEC_EACH(shard, &metrics->shards) {
        pthread_mutex_lock(&(*shard)->lock);
        sums_merge(&sums, &(*shard)->sums);
        pthread_mutex_unlock(&(*shard)->lock);
    }
    pthread_mutex_unlock(&metrics->lock);
    sums_add(&sums, series(METRIC_DROPPED_LINES, 0, 0, 0), log_dropped_lines());
    sums_add(&sums, series(METRIC_IN_FLIGHT, 0, 0, 0), gauges->requests_in_flight);
    sums_add(&sums, series(METRIC_BUFFERED, 0, 0, 0), gauges->bytes_in_flight);
    sums_add(&sums, series(METRIC_CARRY_BYTES, 0, 0, 0), gauges->carry_bytes);
    sums_add(&sums, series(METRIC_BUILD, 0, 0, 0), 1);
    series_write(&sums, metrics->words, out);
}
