#include "cli/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "cli/command.h"

enum { BAR_WIDTH = 24 };

void progress_draw(const struct run *run) {
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', BAR_WIDTH * run->judged / run->requests);
    fprintf(stderr, "\r[%s] %zu/%zu, ", bar, run->judged, run->requests);
    if (run->stop == RUN_INTERRUPTED)
        fputs("finishing; Ctrl-C again to quit", stderr);
    else if (run->bench.paused_until > clock_now() + SECOND)
        fputs("waiting out a rate limit", stderr);
    else
        fprintf(stderr, "%zu calls, %zu tokens", run->calls, (size_t)run->ledger.tokens);
    fputs("\033[K", stderr);
}

void progress_clear(void) {
    fputs("\r\033[K", stderr);
}

void progress_print_plan(const struct run *run) {
    printf("Requests: %zu", run->requests);
    if (run->judged)
        printf(", %zu of them done already", run->judged);
    if (run->to_skip)
        printf(", %zu skipped for possible side effects", run->to_skip);
    if (run->bad_lines)
        printf(". Bad lines left out: %zu", run->bad_lines);
    if (run->most_calls)
        printf(
            ".\nThis will make %zu calls, and more for requests that look different, up to %zu.\n",
            run->fewest_calls, run->most_calls);
    else
        puts(".\nThis will make 0 calls.");
    fflush(stdout);
}

void progress_explain_stop(struct run *run) {
    size_t left = run->requests - run->judged;
    if (run->failure.size && (run->stop == RUN_OUTAGE || !tally_compared(run->ledger.tally)))
        complain("%s", buf_text(&run->failure));
    else if (!run->calls && run->ledger.tally->verdicts[VERDICT_OLD_FAILS])
        complain("failures of an earlier run stand; --retry-failed sends those requests again");
    if (run->stop == RUN_BUDGET_SPENT)
        complain("the token budget is spent, with %zu of %zu requests left, after %zu tokens; "
                 "raise it to resume",
                 left, run->requests, (size_t)run->ledger.tokens);
    else if (run->stop == RUN_INTERRUPTED)
        complain("interrupted, with %zu of %zu requests left; the same command resumes", left,
                 run->requests);
    else if (run->stop == RUN_OUTAGE)
        complain("both endpoints keep failing, with %zu of %zu requests left; resume with "
                 "--retry-failed",
                 left, run->requests);
    else if (run->stop == RUN_BROKEN)
        complain("%s; what was written is kept, and the same command resumes",
                 buf_text(&run->error));
}
