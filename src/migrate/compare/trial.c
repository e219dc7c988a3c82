#include "migrate/compare/trial.h"

#include "base/clock.h"
#include "base/hash.h"

/* How a call that may yet succeed is tried again. The wait doubles with each setback. */
static const struct patience {
    unsigned setbacks;
    int64_t first_wait;
} FOR_ERRORS = {3, 200 * MILLISECOND}, FOR_RATE_LIMITS = {6, 500 * MILLISECOND};

enum { MAX_ATTEMPTS = 30, MAX_SPACING = 5 * SECOND };

static uint64_t add_to_fingerprint(uint64_t hash, const struct errand *errand) {
    hash = hash_quick(hash, slice_of(errand->endpoint.origin));
    hash = hash_quick(hash, slice_of(errand->endpoint.path));
    hash = hash_quick(hash + errand->options.translation.loss, buf_slice(&errand->additions));
    return hash_quick(hash, buf_slice(&errand->body));
}

struct trial *trial_new(struct errand errands[static SIDE_COUNT]) {
    struct trial *trial = NEW(struct trial);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct errand *errand = &trial->errands[side];
        *errand = errands[side];
        errands[side] = (struct errand){0};
        if (!trial->culprit.size)
            errand_guard(errand, &trial->culprit);
        secrets_learn(&trial->secrets, &errand->headers);
        secrets_learn_query(&trial->secrets, buf_slice(&errand->query));
        secrets_learn_query(&trial->secrets, slice_of(errand->endpoint.query));
        trial->fingerprint = add_to_fingerprint(trial->fingerprint, errand);
    }
    trial->request =
        json_parse_within(&trial->arena, buf_slice(&trial->errands[SIDE_OLD].body), SIZE_MAX, NULL);
    return trial;
}

size_t trial_calls_a_reply(const struct trial *trial, enum side side) {
    return side == SIDE_NEW ? trial->errands[side].choices : 1;
}

const json *trial_add_reply(struct trial *trial, enum side side, struct slice reply) {
    const json *copy = json_parse(&trial->arena, arena_copy(&trial->arena, reply), NULL);
    if (trial->samples.of[side].count < MAX_REPLIES / SIDE_COUNT)
        VEC_PUSH(&trial->samples.of[side], copy);
    return copy;
}

static void wake_at(struct trial *trial, int64_t due) {
    timer_set(trial->bench->transport->loop, &trial->timer, due);
}

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct trial *trial = context;
    (void)length;
    sample_head(&trial->call.sample, status, headers);
}

static void on_end(void *context, bool whole) {
    struct trial *trial = context;
    if (!trial->call.sample.ended_at)
        sample_end(&trial->call.sample, whole, clock_now());
    wake_at(trial, 0); /* the bridge cannot be freed from here */
}

static void on_data(void *context, struct slice bytes) {
    struct trial *trial = context;
    struct call *call = &trial->call;
    size_t limit = trial->errands[call->side].options.max_reply;
    call->received += bytes.size;
    if (limit && call->received > limit)
        on_end(trial, false);
    else
        sample_data(&call->sample, bytes, clock_now());
}

static void start_attempt(struct trial *trial) {
    static const struct sink_events events = {on_head, on_data, on_end};
    struct call *call = &trial->call;
    const struct errand *errand = &trial->errands[call->side];
    struct chat_request request;
    errand_request(errand, &request);
    call->attempts++;
    call->sample.started_at = clock_now();
    if (trial->bench->spacing)
        trial->bench->paused_until = clock_now() + trial->bench->spacing;
    struct bridge_params order = errand_call(errand);
    order.transport = trial->bench->transport;
    order.policy.route = call->side == SIDE_OLD ? ROUTE_CHAT : ROUTE_RESPONSES;
    order.sink = (struct sink){&events, trial};
    order.outcome = &call->outcome;
    call->bridge = bridge_start(&order, &request);
}

static void clear_attempt(struct call *call) {
    bridge_free(call->bridge);
    outcome_free(&call->outcome);
    sample_free(&call->sample);
    *call = (struct call){.side = call->side,
                          .attempts = call->attempts,
                          .setbacks = call->setbacks,
                          .answered = call->answered};
}

/* When to try again; 0 if the reply stands. */
static int64_t plan_retry(struct trial *trial) {
    struct call *call = &trial->call;
    struct bench *bench = trial->bench;
    if (!sample_is_transient(&call->sample))
        return 0;
    bool is_limited = call->sample.status == 429;
    const struct patience *patience = is_limited ? &FOR_RATE_LIMITS : &FOR_ERRORS;
    int64_t wait = call->sample.retry_after ? call->sample.retry_after
                                            : patience->first_wait << call->setbacks;
    /* While other calls get through, this one has only lost the race for the quota. */
    call->setbacks += !is_limited || call->answered == bench->answered[call->side];
    call->answered = bench->answered[call->side];
    if (call->setbacks >= patience->setbacks || call->attempts == MAX_ATTEMPTS)
        return 0;
    int64_t due = clock_now() + wait;
    if (is_limited) {
        bench->paused_until = MAX(bench->paused_until, due);
        /* Calls that all came back at once would only meet the limit again. */
        bench->spacing = MIN(MAX(bench->spacing * 2, wait / 8), MIN(wait, MAX_SPACING));
    }
    return due;
}

static void keep_reply(struct trial *trial) {
    struct call *call = &trial->call;
    struct bench *bench = trial->bench;
    struct buf text = {0};
    sample_write(&call->sample, call->outcome.calls ? call->attempts : 0, &trial->secrets, &text);
    const json *reply = trial_add_reply(trial, call->side, buf_slice(&text));
    buf_free(&text);
    bench->answered[call->side] += !call->sample.failed;
    if (call->sample.status != 429)
        bench->spacing = bench->spacing > MILLISECOND ? bench->spacing * 7 / 8 : 0;
    call->attempts = call->setbacks = 0;
    if (bench->events->replied)
        bench->events->replied(bench->context, trial, call->side, reply);
}

static size_t replies_lacking(const struct trial *trial, enum side side) {
    size_t have = trial->samples.of[side].count;
    return MAX(trial->judgement.wanted[side], have) - have;
}

/* Returns false once there is a verdict. The order of the calls is random, so that neither side
 * has the warm cache, and an upstream that changes over time changes for both. */
static bool choose_side(struct trial *trial) {
    if (trial->culprit.size) {
        trial->judgement.verdict = VERDICT_SKIPPED;
        return false;
    }
    if (!replies_lacking(trial, SIDE_OLD) && !replies_lacking(trial, SIDE_NEW) &&
        judge(trial->request, &trial->samples, trial->bench->first_round, &trial->judgement))
        return false;
    size_t old = replies_lacking(trial, SIDE_OLD);
    size_t lot;
    random_fill(&lot, sizeof lot);
    lot %= MAX(old + replies_lacking(trial, SIDE_NEW), 1);
    trial->call.side = lot < old ? SIDE_OLD : SIDE_NEW;
    trial->call.answered = trial->bench->answered[trial->call.side];
    return true;
}

static void leave_bench(struct trial *trial) {
    if (!trial->link.next)
        return;
    timer_cancel(trial->bench->transport->loop, &trial->timer);
    list_remove(&trial->link);
    trial->bench->running--;
}

static void end(struct trial *trial, bool judged) {
    leave_bench(trial);
    trial->bench->events->ended(trial->bench->context, trial, judged);
}

static void step(void *context) {
    struct trial *trial = context;
    struct bench *bench = trial->bench;
    struct call *call = &trial->call;
    int64_t not_before = 0;
    if (call->bridge) {
        not_before = plan_retry(trial);
        if (!not_before)
            keep_reply(trial);
        clear_attempt(call);
    }
    not_before = MAX(not_before, bench->paused_until);
    if (!call->attempts && !choose_side(trial))
        end(trial, true);
    else if (!bench->halted && not_before > clock_now())
        wake_at(trial, not_before);
    else if (!bench->halted &&
             bench->events->may_call(bench->context, trial_calls_a_reply(trial, call->side)))
        start_attempt(trial);
    else
        end(trial, false);
}

void trial_start(struct trial *trial, struct bench *bench) {
    trial->bench = bench;
    trial->timer = (struct timer){.run = step, .context = trial};
    list_append(&bench->trials, &trial->link);
    bench->running++;
    wake_at(trial, clock_now());
}

void trial_free(struct trial *trial) {
    leave_bench(trial);
    clear_attempt(&trial->call);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        errand_free(&trial->errands[side]);
        alloc_free(trial->samples.of[side].items);
    }
    secrets_free(&trial->secrets);
    buf_free(&trial->culprit);
    buf_free(&trial->id);
    buf_free(&trial->judgement.findings);
    arena_free(&trial->arena);
    alloc_free(trial);
}

void bench_halt(struct bench *bench) {
    bench->halted = true;
    LIST_EACH(at, &bench->trials) {
        struct trial *trial = OWNER_OF(at, struct trial, link);
        if (!trial->call.bridge)
            wake_at(trial, 0);
    }
}
