#include "cli/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "cli/command.h"

enum { BAR_WIDTH = 24 };

void progress_draw(const struct run *run) {
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', BAR_WIDTH * run->assessed / run->plan.requests);
    fprintf(stderr, "\r[%s] %zu/%zu, ", bar, run->assessed, run->plan.requests);
    if (run->stop == RUN_INTERRUPTED)
        fputs("finishing; Ctrl-C again to quit", stderr);
    else if (run->runner.pace.paused_until > clock_now() + SECOND)
        fputs("waiting out a rate limit", stderr);
    else
        fprintf(stderr, "%zu calls, %zu tokens", run->calls, (size_t)run->store.tokens);
    fputs("\033[K", stderr);
}

void progress_clear(void) {
    fputs("\r\033[K", stderr);
}

void progress_print_plan(const struct plan *plan) {
    printf("Requests: %zu", plan->requests);
    if (plan->assessed)
        printf(", %zu of them done already", plan->assessed);
    if (plan->to_regrade)
        printf(", %zu to be graded from their stored replies", plan->to_regrade);
    if (plan->to_skip)
        printf(", %zu skipped for possible side effects", plan->to_skip);
    if (plan->bad_lines)
        printf(". Bad lines left out: %zu", plan->bad_lines);
    printf(".\nThis will make %zu calls", plan->min_calls);
    if (plan->max_calls > plan->min_calls)
        printf(", and more for requests that look different, up to %zu", plan->max_calls);
    puts(".");
    if (plan->judge_calls)
        printf("The judge takes up to %zu more calls.\n", plan->judge_calls);
    if (plan->without_source)
        printf("Nothing scores the %zu requests whose model is renamed, so only labels, JSON "
               "values and tool calls can be compared. See --judge and --grader.\n",
               plan->without_source);
    fflush(stdout);
}

void progress_explain_stop(struct run *run) {
    size_t left = run->plan.requests - run->assessed;
    if (run->unsent)
        complain("the old model does not answer (%s), and none of its replies is recorded, so %zu "
                 "requests were not sent. "
                 "Use a file that serve --capture recorded while the model still answered, or name "
                 "a server that still has the model with --old",
                 buf_text(&run->old_failure), run->unsent);
    else if (run->failure.size &&
             (run->stop == RUN_OUTAGE || (!run->stop && !results_store_has_compared(&run->store))))
        complain("%s", buf_text(&run->failure));
    else if (!run->calls && run->store.verdicts[VERDICT_OLD_FAILS])
        complain("the failures are from an earlier run; --retry-failed sends those requests again");
    if (run->stop == RUN_BUDGET_SPENT)
        complain("the token budget is spent, with %zu of %zu requests left, after %zu tokens; "
                 "raise --token-budget to resume",
                 left, run->plan.requests, (size_t)run->store.tokens);
    else if (run->stop == RUN_INTERRUPTED)
        complain("interrupted, with %zu of %zu requests left; the same command resumes", left,
                 run->plan.requests);
    else if (run->stop == RUN_OUTAGE)
        complain("both endpoints keep failing, with %zu of %zu requests left; resume with "
                 "--retry-failed",
                 left, run->plan.requests);
    else if (run->stop == RUN_BROKEN)
        complain("%s; the replies so far are kept, and the same command resumes",
                 buf_text(&run->why));
}
