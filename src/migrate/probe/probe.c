#include "migrate/probe/probe.h"

#include <errno.h>

static bool is_listed(const struct text_list *list, const char *name) {
    for (size_t at = 0; at < list->count; at++)
        if (strcmp(list->items[at], name) == 0)
            return true;
    return false;
}

static bool drops_limit(const struct rule *rule) {
    return rule && (is_listed(&rule->drop, "max_tokens") ||
                    is_listed(&rule->drop, "max_completion_tokens"));
}

/* Whether --skip may name this feature. The first feature tests the setup, so it must run. */
static bool check_skipped(const char *name, struct buf *why) {
    for (size_t at = 1; at < feature_count; at++)
        if (strcmp(name, features[at].name) == 0)
            return true;
    explain(why, "--skip: '%s' cannot be skipped; choose from ", name);
    for (size_t at = 1; at < feature_count; at++)
        explain(why, "%s%s", at > 1 ? ", " : "", features[at].name);
    return false;
}

bool probe_prepare(struct probe *probe, struct buf *why) {
    for (size_t at = 0; at < probe->skipped.count; at++)
        if (!check_skipped(probe->skipped.items[at], why))
            return false;
    struct probe_plan *plan = &probe->plan;
    for (size_t at = 0; at < feature_count; at++)
        plan->max_replies +=
            is_listed(&probe->skipped, features[at].name) ? 0 : features[at].max_replies;
    plan->policy = probe_policy(&probe->options, ROUTE_RESPONSES);
    size_t allowance = (size_t)plan->policy.options.translation.reasoning_allowance;
    size_t limit = probe->options.max_tokens;
    /* If a renamed model turns out to reason without being asked, the bridge sends the request
     * again with the reasoning allowance added. */
    size_t per_reply = allowance ? limit + (limit + allowance) : limit;
    plan->max_tokens = drops_limit(plan->policy.rule) ? 0 : plan->max_replies * per_reply;
    return true;
}

/* If the failure would affect every other feature too, returns advice for the user; otherwise
 * NULL. */
static const char *advice_to_stop(const struct probe *probe, const struct answer *answer) {
    if (!answer || answer->ok)
        return NULL;
    bool is_first = !probe->results.count;
    if (strcmp(answer->outcome.error_code, "upstream_unreachable") == 0)
        return "Check --upstream, and that the server is running";
    if (answer->status == 401 ||
        (is_first && (answer->status == 403 || slice_contains_nocase(answer->error, "api key"))))
        return probe->plan.policy.key ? "Check the key, and that it may use this model"
                                      : "No key was sent: set C2R_UPSTREAM_KEY, or upstream-key in "
                                        "a rule that has its own upstream";
    if (answer->status == 402 || answer->status == 429)
        return "The account is at a limit, so try again later";
    if (!is_first)
        return NULL;
    if (answer->status >= 500 && strcmp(answer->outcome.error_code, "invalid_upstream_reply") != 0)
        return "The server failed on the simplest request, so look at its log or try again later";
    return "Check --model, and that --upstream is the base URL of a server with the Responses API";
}

bool probe_run(struct probe *probe, struct buf *why) {
    struct experiments experiments = {.client = probe_client_new(&probe->options)};
    if (!experiments.client)
        return explain(why, "cannot start: %s", strerror(errno));
    const char *advice = NULL;
    for (const struct feature *feature = features; feature < features + feature_count; feature++) {
        if (is_listed(&probe->skipped, feature->name))
            continue;
        struct evidence evidence = feature->try(&experiments);
        if ((advice = advice_to_stop(probe, evidence.answer))) {
            explain(why, "stopped at %s: ", feature->name);
            probe_describe_failure(evidence.answer, why);
            explain(why, " %s.", advice);
            break;
        }
        VEC_PUSH(&probe->results, probe_judge(feature, evidence));
        probe->counts[VEC_LAST(&probe->results)->verdict]++;
        if (probe->on_result)
            probe->on_result(VEC_LAST(&probe->results));
    }
    probe->shutdowns = shutdowns_look_up(experiments.client, &probe->options);
    probe->spending = probe_client_spending(experiments.client);
    probe_client_free(experiments.client);
    return !advice;
}

void probe_free(struct probe *probe) {
    VEC_EACH(result, &probe->results)
        buf_free(&result->detail);
    alloc_free(probe->results.items);
}
