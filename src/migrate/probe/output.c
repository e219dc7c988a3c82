#include "migrate/probe/output.h"

#include "base/utf8.h"
#include "base/wrap.h"
#include "json/write.h"

enum { PROBE_VERSION = 1, NAME_WIDTH = 19, VERDICT_WIDTH = 16, WIDTH = 100 };

static const struct {
    const char *words;
    const char *name; /* in JSON */
} VERDICTS[PROBE_VERDICTS] = {
    [PROBE_WORKS] = {"works", "works"},          [PROBE_EMULATED] = {"emulated", "emulated"},
    [PROBE_TAKES_CHAT] = {"takes Chat", "chat"}, [PROBE_IGNORED] = {"ignored", "ignored"},
    [PROBE_FAILS] = {"FAILS", "fails"},          [PROBE_UNCLEAR] = {"could not tell", "unclear"},
};

void probe_print_plan(const struct probe *probe, struct buf *out) {
    const struct probe_plan *plan = &probe->plan;
    buf_add_text(out, "Probing ");
    utf8_add_printable(out, slice_of(probe->options.model));
    const char *deployment = plan->policy.endpoint->deployment;
    if (*deployment || plan->policy.options.translation.renamed) {
        buf_add_text(out, *deployment ? ", as the deployment " : ", renamed to ");
        utf8_add_printable(out, slice_of(*deployment ? deployment : plan->policy.rule->rename));
        buf_add_char(out, ',');
    }
    buf_printf(out, " at %s.\nIt asks for at most %zu replies to short prompts, ",
               plan->policy.endpoint->origin, plan->max_replies);
    if (plan->max_tokens)
        buf_printf(out, "and limits them to %zu output tokens in all.\n", plan->max_tokens);
    else
        buf_add_text(out, "with no bound on their tokens, since a rule drops the limit.\n");
}

/* Appends `label` and `text`, wrapped to fit the table's last column. The line must already have
 * reached that column. */
static void print_wrapped(const char *label, struct slice text, struct buf *out) {
    struct buf printable = {0};
    buf_add_text(&printable, label);
    utf8_add_printable(&printable, text);
    add_wrapped(out, buf_slice(&printable), NAME_WIDTH + VERDICT_WIDTH, WIDTH);
    buf_free(&printable);
}

void probe_print_result(const struct probe_result *result, struct buf *out) {
    buf_printf(out, "%-*s%-*s", NAME_WIDTH, result->feature->name, VERDICT_WIDTH,
               VERDICTS[result->verdict].words);
    print_wrapped("", buf_slice(&result->detail), out);
    if (result->remedy) {
        buf_printf(out, "%*s", NAME_WIDTH + VERDICT_WIDTH, "");
        print_wrapped("Remedy: ", slice_of(result->remedy), out);
    }
}

void probe_print_totals(const struct probe *probe, struct buf *out) {
    const size_t *counts = probe->counts;
    buf_printf(out,
               "\nWorks: %zu. Emulated: %zu. Takes Chat: %zu. Ignored: %zu. Fails: %zu. Could not "
               "tell: %zu.\n%zu request%s; the server reported %lld tokens.\n",
               counts[PROBE_WORKS], counts[PROBE_EMULATED], counts[PROBE_TAKES_CHAT],
               counts[PROBE_IGNORED], counts[PROBE_FAILS], counts[PROBE_UNCLEAR],
               probe->spending.requests, plural(probe->spending.requests),
               (long long)probe->spending.tokens);
    if (counts[PROBE_UNCLEAR])
        buf_add_text(out, "Where it could not tell, try your own requests with `compare`.\n");
}

static void print_shutdown(const char *side, const struct shutdown *shutdown, struct buf *out) {
    static const char *const states[] = {
        [SHUTDOWN_UNKNOWN] = "the server gave no shutdown date",
        [SHUTDOWN_UNLISTED] = "not among the server's models",
        [SHUTDOWN_NONE] = "no shutdown is announced",
        [SHUTDOWN_COMING] = "shuts down on ",
        [SHUTDOWN_PAST] = "its shutdown date was ",
    };
    buf_printf(out, "%s ", side);
    utf8_add_printable(out, slice_of(shutdown->model));
    buf_printf(out, " at %s: %s%s.\n", shutdown->origin, states[shutdown->state], shutdown->date);
}

void probe_print_shutdowns(const struct probe *probe, struct buf *out) {
    const struct shutdown *old = &probe->shutdowns.old;
    if (!probe->shutdowns.new.model)
        return;
    buf_add_char(out, '\n');
    if (old->model)
        print_shutdown("Old model", old, out);
    print_shutdown(old->model ? "New model" : "Model", &probe->shutdowns.new, out);
    if (old->state == SHUTDOWN_COMING)
        buf_printf(out, "A rollback stops being possible on %s.\n", old->date);
    else if (old->state == SHUTDOWN_PAST)
        buf_add_text(out, "A rollback is no longer possible.\n");
    else if (old->state == SHUTDOWN_UNLISTED)
        buf_add_text(out, "The old model may be gone already, so do not count on a rollback.\n");
}

static void put_date(struct buf *out, const char *key, const struct shutdown *shutdown) {
    json_put_text(out, key, *shutdown->date ? shutdown->date : NULL);
}

void probe_put_json(const struct probe *probe, const char *stopped, struct buf *out) {
    json_open_object(out, NULL);
    json_put_int(out, "version", PROBE_VERSION);
    json_put_bool(out, "ok", !stopped && !probe->counts[PROBE_FAILS]);
    json_put_text(out, "stopped", stopped);
    json_put_text(out, "model", probe->options.model);
    json_put_text(out, "upstream", probe->plan.policy.endpoint->origin);
    put_date(out, "shutdown_date", &probe->shutdowns.new);
    put_date(out, "old_shutdown_date", &probe->shutdowns.old);
    if (probe->plan.max_tokens)
        json_put_int(out, "max_output_tokens", (int64_t)probe->plan.max_tokens);
    else
        json_put_text(out, "max_output_tokens", NULL);
    json_put_int(out, "requests", (int64_t)probe->spending.requests);
    json_put_int(out, "tokens", probe->spending.tokens);
    json_open_array(out, "features");
    VEC_EACH(result, &probe->results) {
        json_open_object(out, NULL);
        json_put_text(out, "name", result->feature->name);
        json_put_text(out, "verdict", VERDICTS[result->verdict].name);
        json_put_string(out, "detail", buf_slice(&result->detail));
        json_put_text(out, "remedy", result->remedy);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
    buf_add_char(out, '\n');
}
