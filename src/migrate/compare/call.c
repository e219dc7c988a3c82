#include "migrate/compare/call.h"

#include "base/clock.h"

/* How a transient failure is retried. The wait doubles after each failure. */
static const struct retry_policy {
    unsigned max_failures;
    int64_t first_wait;
} FOR_ERRORS = {3, 200 * MILLISECOND}, FOR_RATE_LIMITS = {6, 500 * MILLISECOND};

enum { MAX_ATTEMPTS = 30, MAX_SPACING = 5 * SECOND };

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct call *call = context;
    (void)length;
    sample_head(&call->sample, status, headers);
}

static void on_end(void *context, bool whole) {
    struct call *call = context;
    if (!call->sample.ended_at)
        sample_end(&call->sample, whole, clock_now());
    call->ended(call->context);
}

static void on_data(void *context, struct slice bytes) {
    struct call *call = context;
    if (bytes.size > call->room || call->sample.ended_at)
        on_end(call, false);
    else
        completion_feed(&call->sample.completion, bytes);
    call->room -= MIN(bytes.size, call->room);
}

void call_attempt(struct call *call, struct bridge_params params, struct chat_request *request) {
    static const struct sink_events events = {on_head, on_data, on_end};
    call->attempts++;
    call->room = params.policy.options.max_reply ? params.policy.options.max_reply : SIZE_MAX;
    call->sample.started_at = clock_now();
    if (call->pace->spacing)
        call->pace->paused_until = clock_now() + call->pace->spacing;
    params.sink = (struct sink){&events, call};
    params.outcome = &call->outcome;
    call->bridge = bridge_start(&params, request);
}

int64_t call_retry_at(struct call *call, uint64_t answered) {
    if (!sample_is_transient(&call->sample))
        return 0;
    bool is_limited = call->sample.completion.status == 429;
    call->limited += is_limited;
    const struct retry_policy *retry = is_limited ? &FOR_RATE_LIMITS : &FOR_ERRORS;
    int64_t wait =
        call->sample.retry_after ? call->sample.retry_after : retry->first_wait << call->failures;
    /* A 429 does not count towards giving up while other calls succeed: this call only lost a race
     * for quota. */
    call->failures += !is_limited || call->answered == answered;
    call->answered = answered;
    if (call->failures >= retry->max_failures || call->attempts == MAX_ATTEMPTS)
        return 0;
    int64_t due = clock_now() + wait;
    if (is_limited) {
        struct pace *pace = call->pace;
        pace->paused_until = MAX(pace->paused_until, due);
        /* Space out the waiting calls: if all resumed at once, they would hit the limit again. */
        pace->spacing = MIN(MAX(pace->spacing * 2, wait / 8), MIN(wait, MAX_SPACING));
    }
    return due;
}

void call_finish(struct call *call, const struct secrets *secrets, struct buf *out) {
    call->sample.rate_limited = call->limited;
    sample_note_outcome(&call->sample, &call->outcome);
    sample_write(&call->sample, call->outcome.calls ? call->attempts : 0, secrets, out);
    if (call->sample.completion.status != 429)
        call->pace->spacing = call->pace->spacing > MILLISECOND ? call->pace->spacing * 7 / 8 : 0;
    call->attempts = call->failures = call->limited = 0;
}

void call_clear(struct call *call) {
    bridge_free(call->bridge);
    call->bridge = NULL;
    outcome_free(&call->outcome);
    call->outcome = (struct outcome){0};
    sample_free(&call->sample);
}
