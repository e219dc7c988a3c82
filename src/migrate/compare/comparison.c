#include "migrate/compare/comparison.h"

#include "base/clock.h"
#include "base/hash.h"
#include "bridge/quirks.h"
#include "migrate/compare/grading/expected.h"
#include "migrate/compare/grading/judge.h"
#include "migrate/compare/reply.h"

enum { MAX_GRADER_POLL = 50 * MILLISECOND };

/* A resumed run compares this hash with the stored one. If the hash is ever computed differently,
 * existing folders stop resuming. */
static uint64_t add_to_fingerprint(uint64_t hash, const struct request_spec *spec) {
    enum loss_policy loss = spec->options.translation.loss;
    hash = hash_quick(hash, slice_of(spec->endpoint.origin));
    hash = hash_quick(hash, slice_of(spec->endpoint.path));
    if (*spec->endpoint.deployment)
        hash = hash_quick(hash, slice_of(spec->endpoint.deployment));
    hash = hash_quick(hash + (loss == LOSS_CHAT ? LOSS_REFUSE : loss), buf_slice(&spec->additions));
    return hash_quick(hash, buf_slice(&spec->body));
}

struct comparison *comparison_new(struct request_spec specs[static PARTY_COUNT]) {
    struct comparison *comparison = NEW(struct comparison);
    for (size_t party = 0; party < PARTY_COUNT; party++) {
        struct request_spec *spec = &comparison->specs[party];
        *spec = specs[party];
        specs[party] = (struct request_spec){0};
        secrets_add_headers(&comparison->secrets, &spec->headers);
        secrets_add_query(&comparison->secrets, buf_slice(&spec->query));
        secrets_add_query(&comparison->secrets, slice_of(spec->endpoint.query));
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct request_spec *spec = &comparison->specs[side];
        request_spec_prepare(spec, &comparison->side_effect);
        comparison->models[side] = buf_slice(&spec->model);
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

void comparison_put_sent(const struct comparison *comparison, struct buf *out) {
    struct arena arena = {0};
    secrets_put(&comparison->secrets, out, "translated",
                json_parse_within(&arena, buf_slice(&comparison->sent), SIZE_MAX, NULL));
    arena_free(&arena);
}

static void wake_at(struct comparison *comparison, int64_t due) {
    timer_set(comparison->runner->transport->loop, &comparison->timer, due);
}

static void wake(void *comparison) {
    wake_at(comparison, 0);
}

static void make_question(struct comparison *comparison, struct chat_request *request) {
    const struct grade *grade = &comparison->grade;
    struct buf body = {0};
    struct api_error error = {0};
    judge_put_question(grade->grading->judge, comparison->request,
                       grade->expected ? expected_text(&comparison->arena, grade->expected)
                                       : (struct slice){0},
                       &comparison->samples, &body);
    chat_request_parse(request, &body, &error); /* cannot fail: the body is our own JSON */
    api_error_free(&error);
}

static void start_attempt(struct comparison *comparison) {
    const struct request_spec *spec = &comparison->specs[comparison->party];
    struct chat_request request;
    if (comparison->party == JUDGE)
        make_question(comparison, &request);
    else
        request_spec_request(spec, &request);
    struct bridge_params params = request_spec_params(spec);
    params.transport = comparison->runner->transport;
    params.shared.quirks = comparison->runner->quirks;
    params.policy.route = comparison->party == SIDE_OLD ? ROUTE_CHAT : ROUTE_RESPONSES;
    params.sent = comparison->party == SIDE_NEW ? &comparison->sent : NULL;
    call_attempt(&comparison->call, params, &request);
}

static void keep_reply(struct comparison *comparison) {
    struct call *call = &comparison->call;
    struct runner *runner = comparison->runner;
    struct buf text = {0};
    call_finish(call, &comparison->secrets, &text);
    if (comparison->party == SIDE_OLD && sample_has_failed(&call->sample) &&
        comparison->recording.size && !comparison->samples.of[SIDE_OLD].count) {
        buf_set(&text, comparison->recording);
        comparison->assessment.wanted[SIDE_OLD] = 1;
    }
    const json *reply = comparison_add_reply(comparison, comparison->party, buf_slice(&text));
    buf_free(&text);
    runner->answered[comparison->party] += reply_is_ok(reply) && !reply_is_recorded(reply);
    if (runner->events->replied)
        runner->events->replied(runner->context, comparison, comparison->party, reply);
}

static size_t replies_lacking(const struct comparison *comparison, enum side side) {
    size_t have = comparison->samples.of[side].count;
    return MAX(comparison->assessment.wanted[side], have) - have;
}

static void call_next(struct comparison *comparison, size_t party) {
    comparison->party = party;
    comparison->call.answered = comparison->runner->answered[party];
}

/* Picks the side to call next, or returns false if there is a verdict. The sides come in random
 * order, so that neither is favoured by a warm cache or by an upstream that changes over time. */
static bool choose_side(struct comparison *comparison) {
    if (comparison->side_effect.size)
        comparison->assessment.verdict = VERDICT_SKIPPED;
    comparison->is_assessed =
        comparison->is_assessed || comparison->side_effect.size ||
        (!replies_lacking(comparison, SIDE_OLD) && !replies_lacking(comparison, SIDE_NEW) &&
         assess(comparison->runner->assessor, comparison->request, &comparison->samples,
                &comparison->assessment));
    if (comparison->is_assessed)
        return false;
    size_t old = replies_lacking(comparison, SIDE_OLD);
    size_t draw;
    random_fill(&draw, sizeof draw);
    draw %= MAX(old + replies_lacking(comparison, SIDE_NEW), 1);
    call_next(comparison, draw < old ? SIDE_OLD : SIDE_NEW);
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

/* Grades an assessed comparison. Returns true if the judge must be called. Otherwise the comparison
 * has ended, or will wake later to poll its grader. */
static bool grade_replies(struct comparison *comparison) {
    struct grade *grade = &comparison->grade;
    enum verdict *verdict = &comparison->assessment.verdict;
    enum grade_step next = *verdict == VERDICT_SKIPPED || *verdict == VERDICT_NOT_MOVED
                               ? GRADE_DONE
                               : grade_advance(grade, comparison->request, &comparison->samples,
                                               comparison->runner->first_round);
    if (next == GRADE_DONE && *verdict == VERDICT_UNGRADED)
        *verdict = grade_verdict(grade);
    if (next == GRADE_ASKS_JUDGE) {
        call_next(comparison, JUDGE);
    } else if (next == GRADE_WAITS_FOR_GRADER && !comparison->runner->halted) {
        int64_t waited = clock_now() - grade->grader.started_at;
        wake_at(comparison, clock_now() + MIN(MILLISECOND + waited / 8, MAX_GRADER_POLL));
    } else {
        end(comparison, next == GRADE_DONE);
    }
    return next == GRADE_ASKS_JUDGE;
}

/* Runs whenever the comparison wakes: it handles a finished attempt, and then waits, starts the
 * next attempt or ends. */
static void step(void *context) {
    struct comparison *comparison = context;
    struct runner *runner = comparison->runner;
    struct call *call = &comparison->call;
    int64_t not_before = 0;
    if (call->bridge) {
        not_before = call_retry_at(call, runner->answered[comparison->party]);
        if (!not_before)
            keep_reply(comparison);
        call_clear(call);
    }
    not_before = MAX(not_before, runner->pace.paused_until);
    if (!call->attempts && !choose_side(comparison) && !grade_replies(comparison))
        return;
    if (!runner->halted && not_before > clock_now())
        wake_at(comparison, not_before);
    else if (!runner->halted &&
             runner->events->may_call(runner->context,
                                      comparison_calls_per_reply(comparison, comparison->party)))
        start_attempt(comparison);
    else
        end(comparison, false);
}

void comparison_start(struct comparison *comparison, struct runner *runner) {
    comparison->runner = runner;
    comparison->samples.is_graded = comparison->grade.source != SOURCE_NONE;
    comparison->call = (struct call){&runner->pace, wake, .context = comparison};
    comparison->timer = (struct timer){.run = step, .context = comparison};
    list_append(&runner->comparisons, &comparison->link);
    runner->running++;
    wake_at(comparison, clock_now());
}

void comparison_free(struct comparison *comparison) {
    leave_runner(comparison);
    call_clear(&comparison->call);
    for (size_t party = 0; party < PARTY_COUNT; party++) {
        request_spec_free(&comparison->specs[party]);
        alloc_free(comparison->samples.of[party].items);
    }
    grade_free(&comparison->grade);
    secrets_free(&comparison->secrets);
    buf_free(&comparison->side_effect);
    buf_free(&comparison->id);
    buf_free(&comparison->sent);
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
