#include "migrate/compare/shadow.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/hash.h"
#include "migrate/compare/background.h"
#include "migrate/compare/result.h"

enum {
    MAX_JOBS = 256, /* jobs whose clients are being answered, or that wait for their turn */
    MAX_QUEUED = 64 * 1024 * 1024, /* bytes in all those jobs */
    MAX_JOB_SIZE = MAX_QUEUED / 4,
    MIN_CALLS = 2, /* the fewest calls for any verdict, besides the client's own */
};

static const char CALLS_USED_UP[] = "it has used up shadow-calls";
static const char DISK_USED_UP[] = "it has used up shadow-disk";

struct shadow {
    struct shadow_options options;
    struct background background;
    uint64_t seed;
    atomic_uint_fast64_t offers;
    atomic_size_t jobs;

    atomic_uint_fast64_t calls_left;
    _Atomic(const char *) disk_problem; /* why no more results can be written; else NULL */

    /* Used only by the background thread. */
    struct line_file results;
    struct buf write_error;
    size_t lines;
    struct link waiting;
    struct runner runner;
};

struct shadow_job {
    struct shadow *shadow;
    struct link link;
    struct background_claim memory;
    bool is_shed; /* the job will be skipped, not compared */
    struct request_spec specs[PARTY_COUNT];
    struct secrets clients_keys;

    /* The client's reply, kept as bytes until the background thread parses it. */
    enum side side;
    struct sample sample;
    struct buf bytes;
    bool whole;
    int64_t ended_at;
};

/* Why shadowing has stopped for good; NULL while shadowing continues. */
static const char *stop_cause(const struct shadow *shadow) {
    const char *disk_problem = shadow->disk_problem;
    return disk_problem ? disk_problem : shadow->calls_left < MIN_CALLS ? CALLS_USED_UP : NULL;
}

static void report_shed(const struct shadow *shadow) {
    shadow->options.shed(shadow->options.context, stop_cause(shadow));
}

static void free_job(struct shadow_job *job) {
    job->shadow->jobs--;
    background_release(&job->memory);
    list_remove(&job->link);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        request_spec_free(&job->specs[side]);
    secrets_free(&job->clients_keys);
    sample_free(&job->sample);
    buf_free(&job->bytes);
    alloc_free(job);
}

static void shed_job(struct shadow_job *job) {
    report_shed(job->shadow);
    free_job(job);
}

/* These functions run on the background thread. */

static void add_clients_reply(struct comparison *comparison, struct shadow_job *job) {
    completion_feed(&job->sample.completion, buf_slice(&job->bytes));
    sample_end(&job->sample, job->whole, job->ended_at);
    struct buf text = {0};
    sample_write(&job->sample, 1, &comparison->secrets, &text);
    comparison_add_reply(comparison, job->side, buf_slice(&text));
    buf_free(&text);
}

static void start_job(struct shadow_job *job) {
    struct comparison *comparison = comparison_new(job->specs);
    buf_add(&comparison->secrets.lines, buf_slice(&job->clients_keys.lines));
    if (!comparison->side_effect.size)
        add_clients_reply(comparison, job);
    comparison_start(comparison, &job->shadow->runner);
    free_job(job);
}

static void start_waiting(struct shadow *shadow) {
    LIST_EACH(at, &shadow->waiting) {
        struct shadow_job *job = OWNER_OF(at, struct shadow_job, link);
        if (stop_cause(shadow))
            shed_job(job);
        else if (shadow->runner.running < shadow->options.concurrency)
            start_job(job);
        else
            break;
    }
}

static void enqueue(void *context) {
    struct shadow_job *job = context;
    list_append(&job->shadow->waiting, &job->link);
    start_waiting(job->shadow);
}

static bool may_call(void *context, size_t calls) {
    struct shadow *shadow = context;
    if (shadow->disk_problem || shadow->calls_left < calls)
        return false;
    shadow->calls_left -= calls;
    return true;
}

/* A failure to write stops shadowing, since further calls would be paid for and lost. */
static bool record(struct shadow *shadow, struct comparison *comparison) {
    struct buf line = {0};
    comparison->index = shadow->lines;
    comparison->line = shadow->lines + 1;
    result_write(comparison, "shadow", &line);
    if (shadow->results.size + line.size > shadow->options.disk)
        shadow->disk_problem = DISK_USED_UP;
    else if (!line_file_append(&shadow->results, buf_slice(&line), &shadow->write_error))
        shadow->disk_problem = buf_text(&shadow->write_error);
    else
        shadow->lines++;
    buf_free(&line);
    return !shadow->disk_problem;
}

static void on_comparison_end(void *context, struct comparison *comparison, bool assessed) {
    struct shadow *shadow = context;
    if (assessed && !shadow->disk_problem && record(shadow, comparison))
        shadow->options.assessed(shadow->options.context,
                                 verdict_name(comparison->assessment.verdict));
    else
        report_shed(shadow);
    comparison_free(comparison);
    start_waiting(shadow);
}

static void open_runner(void *context) {
    static const struct runner_events events = {.may_call = may_call, .ended = on_comparison_end};
    struct shadow *shadow = context;
    shadow->runner = (struct runner){.first_round = 1, .events = &events, .context = shadow};
    runner_open(&shadow->runner, shadow->background.loop, &shadow->options.pool);
}

/* These functions run on the main thread. */

static bool check_results(struct shadow *shadow, struct buf *why) {
    struct jsonl_reader line = {shadow->results.path, .repair = &shadow->results};
    bool ok = true;
    while (ok && jsonl_next(&line))
        ok = result_check(&line, "shadow", why);
    shadow->lines = line.number;
    return jsonl_close(&line, why) && ok;
}

struct shadow *shadow_start(const struct shadow_options *options, struct buf *why) {
    struct shadow *shadow = NEW(struct shadow);
    shadow->options = *options;
    shadow->calls_left = options->calls;
    random_fill(&shadow->seed, sizeof shadow->seed);
    list_init(&shadow->waiting);
    if (!results_open(&shadow->results, options->out, why) || !check_results(shadow, why) ||
        !background_start(&shadow->background, MAX_QUEUED, options->memory, why)) {
        line_file_close(&shadow->results);
        alloc_free(shadow);
        return NULL;
    }
    shadow->disk_problem = shadow->results.size >= options->disk ? DISK_USED_UP : NULL;
    loop_post(shadow->background.loop, open_runner, shadow);
    return shadow;
}

void shadow_stop(struct shadow *shadow) {
    if (!shadow)
        return;
    background_stop(&shadow->background);
    LIST_EACH(at, &shadow->waiting)
        shed_job(OWNER_OF(at, struct shadow_job, link));
    for (size_t left = shadow->runner.running; left; left--)
        report_shed(shadow);
    runner_close(&shadow->runner);
    loop_free(shadow->background.loop);
    line_file_close(&shadow->results);
    buf_free(&shadow->write_error);
    alloc_free(shadow);
}

/* These functions run on the worker threads. */

static bool is_sampled(struct shadow *shadow) {
    uint64_t offer = shadow->offers++;
    uint64_t draw = hash_quick(shadow->seed, (struct slice){(const char *)&offer, sizeof offer});
    return (double)(draw >> 11) * 0x1p-53 < shadow->options.share; /* a uniform number in [0, 1) */
}

/* Claims memory for `size` more bytes. Sets `is_shed` and returns false if there is no room. */
static bool claim_memory(struct shadow_job *job, size_t size) {
    job->is_shed = job->is_shed || job->memory.queue.size + size > MAX_JOB_SIZE ||
                   !background_claim(&job->shadow->background, &job->memory, size);
    return !job->is_shed;
}

struct shadow_job *shadow_offer(struct shadow *shadow, const struct chat_request *request,
                                bool loaded) {
    if (!shadow || !is_sampled(shadow))
        return NULL;
    if (loaded || stop_cause(shadow) || shadow->jobs >= MAX_JOBS) {
        report_shed(shadow);
        return NULL;
    }
    struct shadow_job *job = NEW(struct shadow_job);
    job->shadow = shadow;
    shadow->jobs++;
    if (!claim_memory(job, SIDE_COUNT * request->body.size)) {
        shed_job(job);
        return NULL;
    }
    job->sample.started_at = clock_now();
    return job;
}

struct request_spec *shadow_spec(struct shadow_job *job, enum route route) {
    return &job->specs[route == ROUTE_CHAT ? SIDE_OLD : SIDE_NEW];
}

void shadow_hide(struct shadow_job *job, const struct headers *headers, struct slice query) {
    secrets_add_headers(&job->clients_keys, headers);
    secrets_add_query(&job->clients_keys, query);
}

void shadow_head(struct shadow_job *job, int status, const struct headers *headers) {
    if (!job)
        return;
    sample_head(&job->sample, status, headers);
    /* Make no more calls with a key that was refused, or to an upstream that answered 429. */
    if (status == 401 || status == 403 || status == 429)
        job->is_shed = true;
    if (headers_get(headers, "content-encoding").data) /* a compressed reply cannot be read */
        job->is_shed = true;
}

void shadow_data(struct shadow_job *job, struct slice bytes) {
    if (job && claim_memory(job, bytes.size))
        buf_add(&job->bytes, bytes);
}

void shadow_submit(struct shadow_job *job, const struct outcome *outcome, bool whole) {
    if (!job)
        return;
    if (job->is_shed) {
        shed_job(job);
        return;
    }
    /* A fallback to Chat still counts as the new side, since it may use the renamed model. */
    job->side = outcome->chat_cause == CHAT_CAUSE_RULE ? SIDE_OLD : SIDE_NEW;
    sample_note_outcome(&job->sample, outcome);
    job->whole = whole;
    job->ended_at = clock_now();
    loop_post(job->shadow->background.loop, enqueue, job);
}

void shadow_drop(struct shadow_job *job) {
    if (job)
        shed_job(job);
}
