#include "migrate/compare/comparison.h"

#include "base/clock.h"
#include "base/hash.h"
#include "bridge/quirks.h"
#include "migrate/compare/meaning.h"

/* How a transient failure is retried. The wait doubles after each failure. */
static const struct retry_policy {
    unsigned max_failures;
    int64_t first_wait;
} FOR_ERRORS = {3, 200 * MILLISECOND}, FOR_RATE_LIMITS = {6, 500 * MILLISECOND};

enum { MAX_ATTEMPTS = 30, MAX_SPACING = 5 * SECOND };

/* Stored results are matched by this hash, so what goes into it must never change. */
static uint64_t add_to_fingerprint(uint64_t hash, const struct request_spec *spec) {
    enum loss_policy loss = spec->options.translation.loss;
    hash = hash_quick(hash, slice_of(spec->endpoint.origin));
    hash = hash_quick(hash, slice_of(spec->endpoint.path));
    hash = hash_quick(hash + (loss == LOSS_CHAT ? LOSS_REFUSE : loss), buf_slice(&spec->additions));
    return hash_quick(hash, buf_slice(&spec->body));
}

struct comparison *comparison_new(struct request_spec specs[static SIDE_COUNT]) {
    struct comparison *comparison = NEW(struct comparison);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct request_spec *spec = &comparison->specs[side];
        *spec = specs[side];
        specs[side] = (struct request_spec){0};
        if (!comparison->side_effect.size)
            request_spec_prepare(spec, &comparison->side_effect);
        comparison->models[side] = arena_copy(&comparison->arena, buf_slice(&spec->model));
        secrets_add_headers(&comparison->secrets, &spec->headers);
        secrets_add_query(&comparison->secrets, buf_slice(&spec->query));
        secrets_add_query(&comparison->secrets, slice_of(spec->endpoint.query));
        comparison->fingerprint = add_to_fingerprint(comparison->fingerprint, spec);
    }
    comparison->request = json_parse_within(
        &comparison->arena, buf_slice(&comparison->specs[SIDE_OLD].body), SIZE_MAX, NULL);
    comparison->samples.has_two_models =
        !slice_equal(comparison->models[SIDE_OLD], comparison->models[SIDE_NEW]);
    return comparison;
}

size_t comparison_calls_per_reply(const struct comparison *comparison, size_t party) {
    return party == SIDE_NEW ? comparison->specs[party].choices : 1;
}

const json *comparison_add_reply(struct comparison *comparison, size_t party, struct slice reply) {
    const json *copy = json_parse(&comparison->arena, arena_copy(&comparison->arena, reply), NULL);
    if (party == JUDGE || comparison->samples.of[party].count < MAX_SIDE_REPLIES)
        VEC_PUSH(&comparison->samples.of[party], copy);
    return copy;
}

static void wake_at(struct comparison *comparison, int64_t due) {
    timer_set(comparison->runner->transport->loop, &comparison->timer, due);
}

static const struct request_spec *spec_of_call(const struct comparison *comparison) {
    size_t party = comparison->call.party;
    return party == JUDGE ? comparison->runner->judge : &comparison->specs[party];
}

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct comparison *comparison = context;
    (void)length;
    sample_head(&comparison->call.sample, status, headers);
}

static void on_end(void *context, bool whole) {
    struct comparison *comparison = context;
    if (!comparison->call.sample.ended_at)
        sample_end(&comparison->call.sample, whole, clock_now());
    wake_at(comparison, 0); /* a bridge cannot be freed from inside its own event */
}

static void on_data(void *context, struct slice bytes) {
    struct comparison *comparison = context;
    struct call *call = &comparison->call;
    size_t limit = spec_of_call(comparison)->options.max_reply;
    call->received += bytes.size;
    if (limit && call->received > limit)
        on_end(comparison, false);
    else
        sample_data(&call->sample, bytes, clock_now());
}

static void make_question(const struct comparison *comparison, struct chat_request *request) {
    struct buf body = {0};
    struct api_error error = {0};
    meaning_put_question(comparison->request, &comparison->samples, comparison->runner->judge_model,
                         &body);
    chat_request_parse(request, &body, &error); /* cannot fail: we have just written it */
    api_error_free(&error);
}

static void start_attempt(struct comparison *comparison) {
    static const struct sink_events events = {on_head, on_data, on_end};
    struct call *call = &comparison->call;
    const struct request_spec *spec = spec_of_call(comparison);
    struct chat_request request;
    if (call->party == JUDGE)
        make_question(comparison, &request);
    else
        request_spec_request(spec, &request);
    call->attempts++;
    call->sample.started_at = clock_now();
    if (comparison->runner->spacing)
        comparison->runner->paused_until = clock_now() + comparison->runner->spacing;
    struct bridge_params params = request_spec_params(spec);
    params.transport = comparison->runner->transport;
    params.shared.quirks = comparison->runner->quirks;
    params.policy.route = call->party == SIDE_OLD ? ROUTE_CHAT : ROUTE_RESPONSES;
    params.sink = (struct sink){&events, comparison};
    params.outcome = &call->outcome;
    call->bridge = bridge_start(&params, &request);
}

static void clear_attempt(struct call *call) {
    bridge_free(call->bridge);
    outcome_free(&call->outcome);
    sample_free(&call->sample);
    *call = (struct call){.party = call->party,
                          .attempts = call->attempts,
                          .failures = call->failures,
                          .limited = call->limited,
                          .answered = call->answered};
}

/* Returns the time at which to retry, or 0 if the reply is final. */
static int64_t plan_retry(struct comparison *comparison) {
    struct call *call = &comparison->call;
    struct runner *runner = comparison->runner;
    if (!sample_is_transient(&call->sample))
        return 0;
    bool is_limited = call->sample.status == 429;
    call->limited += is_limited;
    const struct retry_policy *retry = is_limited ? &FOR_RATE_LIMITS : &FOR_ERRORS;
    int64_t wait =
        call->sample.retry_after ? call->sample.retry_after : retry->first_wait << call->failures;
    /* A 429 does not count while other calls succeed: this one only lost a race for quota. */
    call->failures += !is_limited || call->answered == runner->answered[call->party];
    call->answered = runner->answered[call->party];
    if (call->failures >= retry->max_failures || call->attempts == MAX_ATTEMPTS)
        return 0;
    int64_t due = clock_now() + wait;
    if (is_limited) {
        runner->paused_until = MAX(runner->paused_until, due);
        /* If all the waiting calls resumed at once, they would hit the limit again. */
        runner->spacing = MIN(MAX(runner->spacing * 2, wait / 8), MIN(wait, MAX_SPACING));
    }
    return due;
}

static void keep_reply(struct comparison *comparison) {
    struct call *call = &comparison->call;
    struct runner *runner = comparison->runner;
    struct buf text = {0};
    call->sample.rate_limited = call->limited;
    sample_note_outcome(&call->sample, &call->outcome);
    sample_write(&call->sample, call->outcome.calls ? call->attempts : 0, &comparison->secrets,
                 &text);
    const json *reply = comparison_add_reply(comparison, call->party, buf_slice(&text));
    buf_free(&text);
    runner->answered[call->party] += !call->sample.failed;
    if (call->sample.status != 429)
        runner->spacing = runner->spacing > MILLISECOND ? runner->spacing * 7 / 8 : 0;
    call->attempts = call->failures = call->limited = 0;
    if (runner->events->replied)
        runner->events->replied(runner->context, comparison, call->party, reply);
}

static size_t replies_lacking(const struct comparison *comparison, size_t party) {
    size_t have = comparison->samples.of[party].count;
    return MAX(comparison->assessment.wanted[party], have) - have;
}

/* Picks whom to call next, or returns false if there is a verdict. The sides come in random order,
 * so that neither is favoured by a warm cache or by an upstream that changes over time. */
static bool choose_party(struct comparison *comparison) {
    if (comparison->side_effect.size) {
        comparison->assessment.verdict = VERDICT_SKIPPED;
        return false;
    }
    if (!replies_lacking(comparison, SIDE_OLD) && !replies_lacking(comparison, SIDE_NEW) &&
        !replies_lacking(comparison, JUDGE) &&
        assess(comparison->runner->assessor, comparison->request, &comparison->samples,
               &comparison->assessment))
        return false;
    size_t old = replies_lacking(comparison, SIDE_OLD);
    size_t draw;
    random_fill(&draw, sizeof draw);
    draw %= MAX(old + replies_lacking(comparison, SIDE_NEW), 1);
    comparison->call.party = replies_lacking(comparison, JUDGE) ? JUDGE
                             : draw < old                       ? SIDE_OLD
                                                                : SIDE_NEW;
    comparison->call.answered = comparison->runner->answered[comparison->call.party];
    return true;
}

static void leave_runner(struct comparison *comparison) {
    if (!comparison->link.next)
        return;
    timer_cancel(comparison->runner->transport->loop, &comparison->timer);
    list_remove(&comparison->link);
    comparison->runner->running--;
}

static void end(struct comparison *comparison, bool assessed) {
    leave_runner(comparison);
    comparison->runner->events->ended(comparison->runner->context, comparison, assessed);
}

/* Runs whenever the comparison wakes: it handles a finished attempt, and then waits, starts the
 * next attempt or ends. */
static void step(void *context) {
    struct comparison *comparison = context;
    struct runner *runner = comparison->runner;
    struct call *call = &comparison->call;
    int64_t not_before = 0;
    if (call->bridge) {
        not_before = plan_retry(comparison);
        if (!not_before)
            keep_reply(comparison);
        clear_attempt(call);
    }
    not_before = MAX(not_before, runner->paused_until);
    if (!call->attempts && !choose_party(comparison))
        end(comparison, true);
    else if (!runner->halted && not_before > clock_now())
        wake_at(comparison, not_before);
    else if (!runner->halted &&
             runner->events->may_call(runner->context,
                                      comparison_calls_per_reply(comparison, call->party)))
        start_attempt(comparison);
    else
        end(comparison, false);
}

void comparison_start(struct comparison *comparison, struct runner *runner) {
    comparison->runner = runner;
    if (runner->judge)
        secrets_add_headers(&comparison->secrets, &runner->judge->headers);
    comparison->timer = (struct timer){.run = step, .context = comparison};
    list_append(&runner->comparisons, &comparison->link);
    runner->running++;
    wake_at(comparison, clock_now());
}

void comparison_free(struct comparison *comparison) {
    leave_runner(comparison);
    clear_attempt(&comparison->call);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        request_spec_free(&comparison->specs[side]);
    for (size_t party = 0; party < PARTY_COUNT; party++)
        alloc_free(comparison->samples.of[party].items);
    secrets_free(&comparison->secrets);
    buf_free(&comparison->side_effect);
    buf_free(&comparison->id);
    buf_free(&comparison->assessment.details);
    arena_free(&comparison->arena);
    alloc_free(comparison);
}

void runner_open(struct runner *runner, struct loop *loop, const struct pool_options *options) {
    runner->transport = pool_new(loop, options);
    runner->quirks = quirks_new(NULL);
    runner->assessor = NEW(struct assessor);
    runner->assessor->first_round = runner->first_round;
    runner->assessor->requests = runner->requests;
    runner->assessor->asks_judge = runner->judge != NULL;
    list_init(&runner->comparisons);
}

void runner_close(struct runner *runner) {
    LIST_EACH(at, &runner->comparisons)
        comparison_free(OWNER_OF(at, struct comparison, link));
    pool_free(runner->transport);
    quirks_free(runner->quirks);
    alloc_free(runner->assessor);
}

void runner_halt(struct runner *runner) {
    runner->halted = true;
    LIST_EACH(at, &runner->comparisons) {
        struct comparison *comparison = OWNER_OF(at, struct comparison, link);
        if (!comparison->call.bridge)
            wake_at(comparison, 0);
    }
}
