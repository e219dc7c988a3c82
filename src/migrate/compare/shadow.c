#include "migrate/compare/shadow.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/hash.h"
#include "migrate/compare/background.h"
#include "migrate/compare/result.h"

enum {
    MAX_JOBS = 256,              /* whose clients are being answered, or that wait their turn */
    MAX_HELD = 64 * 1024 * 1024, /* by those jobs */
    MAX_JOB_SIZE = MAX_HELD / 4,
    MIN_CALLS = 2, /* that a verdict takes, besides the client's */
};

struct shadow {
    struct shadow_options options;
    struct background background;
    uint64_t seed;
    atomic_uint_fast64_t offers;
    atomic_size_t jobs;
    atomic_size_t held;
    atomic_uint_fast64_t calls_left;
    atomic_bool is_full;

    /* The background thread's own. */
    struct line_file results;
    size_t lines;
    struct link waiting;
    struct bench bench;
};

struct arrival {
    size_t size;
    int64_t at;
};

struct shadow_job {
    struct shadow *shadow;
    struct link link;
    size_t held;
    const char *shed; /* why it is not worth finishing; else NULL */
    struct errand errand;

    /* The client's reply, which is parsed later and elsewhere. */
    enum side side;
    struct sample sample;
    struct buf bytes;
    VEC(struct arrival) arrivals;
    bool whole;
    int64_t ended_at;
};

static void report_shed(const struct shadow *shadow, const char *reason) {
    shadow->options.shed(shadow->options.context, reason);
}

static void free_job(struct shadow_job *job) {
    job->shadow->jobs--;
    job->shadow->held -= job->held;
    list_remove(&job->link);
    errand_free(&job->errand);
    sample_free(&job->sample);
    buf_free(&job->bytes);
    alloc_free(job->arrivals.items);
    alloc_free(job);
}

static void shed_job(struct shadow_job *job, const char *reason) {
    report_shed(job->shadow, reason);
    free_job(job);
}

/* Why shadowing has stopped for good; NULL if it has not. */
static const char *exhaustion(const struct shadow *shadow) {
    return shadow->is_full ? "disk" : shadow->calls_left < MIN_CALLS ? "calls" : NULL;
}

/* The background thread. */

static void add_clients_reply(struct trial *trial, struct shadow_job *job) {
    struct slice bytes = buf_slice(&job->bytes);
    VEC_EACH(arrival, &job->arrivals) {
        sample_data(&job->sample, slice_head(bytes, arrival->size), arrival->at);
        bytes = slice_skip(bytes, arrival->size);
    }
    sample_end(&job->sample, job->whole, job->ended_at);
    struct buf text = {0};
    sample_write(&job->sample, 1, &trial->secrets, &text);
    trial_add_reply(trial, job->side, buf_slice(&text));
    buf_free(&text);
}

static void start_job(struct shadow_job *job) {
    struct chat_request request;
    struct errand errands[SIDE_COUNT];
    const struct bridge_params call = errand_call(&job->errand);
    errand_request(&job->errand, &request);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        errand_init(&errands[side], &call, &request);
    chat_request_free(&request);
    struct trial *trial = trial_new(errands);
    if (!trial->culprit.size)
        add_clients_reply(trial, job);
    trial_start(trial, &job->shadow->bench);
    free_job(job);
}

static void start_waiting(struct shadow *shadow) {
    LIST_EACH(at, &shadow->waiting) {
        struct shadow_job *job = OWNER_OF(at, struct shadow_job, link);
        const char *exhausted = exhaustion(shadow);
        if (exhausted)
            shed_job(job, exhausted);
        else if (shadow->bench.running < shadow->options.concurrency)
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
    if (shadow->is_full || shadow->calls_left < calls)
        return false;
    shadow->calls_left -= calls;
    return true;
}

/* A failure to write stops shadowing too, as its calls would buy nothing. */
static bool record(struct shadow *shadow, struct trial *trial) {
    struct buf line = {0};
    struct buf error = {0};
    trial->index = shadow->lines;
    trial->line = shadow->lines + 1;
    result_write(trial, "shadow", &line);
    bool written = shadow->results.size + line.size <= shadow->options.disk &&
                   line_file_append(&shadow->results, buf_slice(&line), &error);
    shadow->lines += written;
    if (!written)
        shadow->is_full = true;
    buf_free(&error);
    buf_free(&line);
    return written;
}

static void on_trial_end(void *context, struct trial *trial, bool judged) {
    struct shadow *shadow = context;
    if (judged && record(shadow, trial))
        shadow->options.judged(shadow->options.context, verdict_name(trial->judgement.verdict));
    else
        report_shed(shadow, shadow->is_full ? "disk" : "calls");
    trial_free(trial);
    start_waiting(shadow);
}

/* The main thread. */

static bool count_line(void *context, size_t number, const json *result, struct buf *error) {
    struct shadow *shadow = context;
    shadow->lines = number;
    return result_check(&shadow->results, number, result, "shadow", error);
}

static void set_up_bench(void *context) {
    static const struct bench_events events = {.may_call = may_call, .ended = on_trial_end};
    struct shadow *shadow = context;
    shadow->bench =
        (struct bench){.transport = pool_new(shadow->background.loop, &shadow->options.pool),
                       .first_round = 1,
                       .events = &events,
                       .context = shadow};
    list_init(&shadow->bench.trials);
}

struct shadow *shadow_start(const struct shadow_options *options, struct buf *error) {
    struct shadow *shadow = NEW(struct shadow);
    shadow->options = *options;
    shadow->calls_left = options->calls;
    random_fill(&shadow->seed, sizeof shadow->seed);
    list_init(&shadow->waiting);
    if (!results_open(&shadow->results, options->out, error) ||
        !line_file_read(&shadow->results, count_line, shadow, error) ||
        !background_start(&shadow->background, error)) {
        line_file_close(&shadow->results);
        alloc_free(shadow);
        return NULL;
    }
    shadow->is_full = shadow->results.size >= options->disk;
    loop_post(shadow->background.loop, set_up_bench, shadow);
    return shadow;
}

void shadow_stop(struct shadow *shadow) {
    if (!shadow)
        return;
    background_stop(&shadow->background);
    LIST_EACH(at, &shadow->waiting)
        shed_job(OWNER_OF(at, struct shadow_job, link), "shutdown");
    LIST_EACH(at, &shadow->bench.trials) {
        report_shed(shadow, "shutdown");
        trial_free(OWNER_OF(at, struct trial, link));
    }
    pool_free(shadow->bench.transport);
    loop_free(shadow->background.loop);
    line_file_close(&shadow->results);
    alloc_free(shadow);
}

/* The workers. */

static bool is_sampled(struct shadow *shadow) {
    uint64_t offer = shadow->offers++;
    uint64_t lot = hash_quick(shadow->seed, (struct slice){(const char *)&offer, sizeof offer});
    return (double)(lot >> 11) * 0x1p-53 < shadow->options.share;
}

/* Counts bytes against the limits, and says whether the job may go on. */
static bool hold(struct shadow_job *job, size_t size) {
    if (job->shed)
        return false;
    if (job->held + size > MAX_JOB_SIZE) {
        job->shed = "size";
    } else if (job->shadow->held + size > MAX_HELD) {
        job->shed = "busy";
    } else {
        job->held += size;
        job->shadow->held += size;
    }
    return !job->shed;
}

struct shadow_job *shadow_offer(struct shadow *shadow, const struct bridge_params *call,
                                const struct chat_request *request, bool loaded) {
    if (!shadow || !is_sampled(shadow))
        return NULL;
    const char *reason = loaded ? "load" : exhaustion(shadow);
    if (reason || shadow->jobs >= MAX_JOBS) {
        report_shed(shadow, reason ? reason : "busy");
        return NULL;
    }
    struct shadow_job *job = NEW(struct shadow_job);
    job->shadow = shadow;
    shadow->jobs++;
    if (!hold(job, request->body.size)) {
        shed_job(job, job->shed);
        return NULL;
    }
    errand_init(&job->errand, call, request);
    job->sample.started_at = clock_now();
    return job;
}

void shadow_head(struct shadow_job *job, int status, const struct headers *headers) {
    if (!job)
        return;
    sample_head(&job->sample, status, headers);
    /* A caller without a good key gets no further calls, nor does an upstream that has too many. */
    if (status == 401 || status == 403 || status == 429)
        job->shed = "unanswered";
}

void shadow_data(struct shadow_job *job, struct slice bytes) {
    if (!job || !hold(job, bytes.size + sizeof(struct arrival)))
        return;
    buf_add(&job->bytes, bytes);
    VEC_PUSH(&job->arrivals, (struct arrival){bytes.size, clock_now()});
}

void shadow_submit(struct shadow_job *job, enum route route, bool whole) {
    if (!job)
        return;
    if (job->shed) {
        shed_job(job, job->shed);
        return;
    }
    job->side = route == ROUTE_CHAT ? SIDE_OLD : SIDE_NEW;
    job->whole = whole;
    job->ended_at = clock_now();
    loop_post(job->shadow->background.loop, enqueue, job);
}

void shadow_drop(struct shadow_job *job) {
    if (job)
        shed_job(job, "unanswered");
}
