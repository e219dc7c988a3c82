#include <pthread.h>

#include "server/observe/metrics.h"
#include "unit/document.h"
#include "unit/server/observe/sample.h"

static struct metrics *metrics;
static struct metrics_shard *shard;
static struct buf page;

static int set_up(void **state) {
    (void)state;
    metrics = metrics_new();
    shard = metrics_add_shard(metrics);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    metrics_free(metrics);
    buf_free(&page);
    return 0;
}

#define WITH_METRICS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

#define TRAFFIC(route, side, model, asked)                                                         \
    "route=\"" route "\",side=\"" side "\",model=\"" model "\",upstream_model=\"" asked "\""
#define TRANSLATED(model, asked) TRAFFIC("responses", "new", model, asked)
#define LUNA TRANSLATED("gpt-6-luna", "gpt-6-luna")

static const char *scrape(void) {
    buf_clear(&page);
    metrics_write(metrics,
                  &(struct gauges){.requests_in_flight = 3,
                                   .bytes_in_flight = 4096,
                                   .carry_bytes = 77,
                                   .dropped_spans = 6,
                                   .has_store = true,
                                   .store = {.failures = 5}},
                  &page);
    return buf_text(&page);
}

/* `samples` has one a line, without the common prefix. */
static void assert_samples(const char *samples) {
    struct buf line = {0};
    scrape();
    for (struct slice rest = slice_of(samples); rest.size; buf_clear(&line)) {
        struct slice sample = slice_take_until(&rest, '\n');
        buf_printf(&line, "\nchat2responses_%.*s\n", SLICE_ARGS(sample));
        if (!strstr(page.data, buf_text(&line)))
            fail_msg("no sample %s", line.data);
    }
    buf_free(&line);
}

static void record_model(struct metrics_shard *to, struct slice model, int status) {
    struct outcome outcome = sample_outcome();
    struct request_record record = sample_record(&outcome);
    record.model = model;
    record.status = status;
    metrics_record(to, &record);
}

static void record_everything(void) {
    struct outcome outcome = sample_outcome();
    struct request_record record = sample_record(&outcome);
    metrics_record(metrics_add_shard(metrics), &record);
    changes_note(&outcome.changes, S("seed"), FATE_DROPPED);
    strcpy(outcome.error_code, "server_error");
    outcome.first_output_at = 1000 * SECOND;
    outcome.calls = 2;
    record.client_left = true;
    outcome.carry = (struct carry_report){{[RECALL_RESTORED] = 4, [RECALL_WITHHELD] = 1},
                                          {[DISCARD_OTHER] = 2}};
    outcome.reply.refusals = 1;
    metrics_record(shard, &record);
    changes_free(&outcome.changes);
    metrics_record(shard,
                   &(struct request_record){.outcome = &(struct outcome){.route = ROUTE_LOCAL}});
    metrics_count_shadow(metrics, "shed");
    metrics_count_reload(metrics, true);
}

TEST(shards_add_up) {
    record_everything();
    assert_samples("requests_total{" LUNA ",status=\"200\"} 2\n"
                   "requests_total{route=\"local\",side=\"\",model=\"\",upstream_model=\"\",status="
                   "\"499\"} 1\n"
                   "late_failures_total{code=\"server_error\"} 1\n"
                   "errors_total{" LUNA ",code=\"server_error\"} 1\n"
                   "config_last_reload_successful 1\n"
                   "abandoned_requests_total 1\n"
                   "time_to_first_token_seconds_bucket{" LUNA ",le=\"0.1\"} 0\n"
                   "time_to_first_token_seconds_bucket{" LUNA ",le=\"0.25\"} 1\n"
                   "time_to_first_token_seconds_bucket{" LUNA ",le=\"600\"} 1\n"
                   "time_to_first_token_seconds_bucket{" LUNA ",le=\"+Inf\"} 2\n"
                   "time_to_first_token_seconds_sum{" LUNA "} 999.250000\n"
                   "upstream_duration_seconds_count{" LUNA "} 2\n"
                   "translation_duration_seconds_bucket{le=\"5e-05\"} 2\n"
                   "translation_duration_seconds_sum 0.000062\n"
                   "upstream_calls_total{route=\"responses\"} 3\n"
                   "tokens_total{" LUNA ",kind=\"prompt\"} 1624\n"
                   "tokens_total{" LUNA ",kind=\"completion\"} 128\n"
                   "tokens_total{" LUNA ",kind=\"cached\"} 1024\n"
                   "finish_reasons_total{" LUNA ",reason=\"tool_calls\"} 2\n"
                   "finish_reasons_total{" LUNA ",reason=\"content_filter\"} 0\n"
                   "refusals_total{" LUNA "} 1\n"
                   "changed_fields_total{field=\"seed\",fate=\"dropped\"} 1\n"
                   "shadow_comparisons_total{verdict=\"shed\"} 1\n"
                   "config_reloads_total{result=\"success\"} 1\n"
                   "config_reloads_total{result=\"failure\"} 0\n"
                   "log_lines_dropped_total 0\n"
                   "requests_in_flight 3\n"
                   "carry_over_turns_total{result=\"restored\"} 4\n"
                   "carry_over_turns_total{result=\"not_found\"} 0\n"
                   "carry_over_turns_total{result=\"withheld\"} 1\n"
                   "carry_over_discarded_total{reason=\"other\"} 2\n"
                   "trace_spans_dropped_total 6\n"
                   "carry_store_up 0\n"
                   "carry_store_failures_total 5\n"
                   "in_flight_bytes 4096\n"
                   "carry_over_bytes 77\n"
                   "build_info{version=\"" C2R_VERSION "\"} 1");
    assert_null(strstr(page.data, "kind=\"cache_write\""));
}

TEST(old_and_new_are_counted_apart) {
    struct outcome outcome = sample_outcome();
    struct request_record record = sample_record(&outcome);
    record.model = S("gpt-4");
    outcome.route = ROUTE_CHAT;
    outcome.chat_cause = CHAT_CAUSE_REJECTED;
    strcpy(outcome.rejection_code, "invalid_value");
    metrics_record(shard, &record);
    outcome.chat_cause = CHAT_CAUSE_RULE;
    strcpy(outcome.model, "gpt-4");
    *outcome.rejection_code = '\0';
    metrics_record(shard, &record);
    record.status = 503;
    outcome.reply = (struct reply_summary){0};
    metrics_record(shard, &record);
#define OLD TRAFFIC("chat", "old", "gpt-4", "gpt-4")
#define LAST_RESORT TRAFFIC("chat", "new", "gpt-4", "gpt-6-luna")
    assert_samples("tokens_total{" OLD ",kind=\"prompt\"} 812\n"
                   "tokens_total{" LAST_RESORT ",kind=\"prompt\"} 812\n"
                   "replies_with_usage_total{" OLD "} 1\n"
                   "needed_chat_total 1\n"
                   "refusals_total{" OLD "} 0\n"
                   "errors_total{" OLD ",code=\"unknown\"} 1\n"
                   "time_to_first_token_seconds_count{" OLD "} 1\n"
                   "chat_route_requests_total{model=\"gpt-4\",cause=\"rule\",code=\"\"} 2\n"
                   "chat_route_requests_total{model=\"gpt-4\",cause=\"rejected\","
                   "code=\"invalid_value\"} 1");
}

TEST(a_model_that_a_rule_names_has_a_label_even_if_it_always_fails) {
    struct outcome outcome = {.model = "gpt-6", .error_code = "model_not_found"};
    struct request_record record = sample_record(&outcome);
    record.status = 404;
    changes_note(&outcome.changes, S("model"), FATE_RENAMED);
    metrics_record(shard, &record);
    changes_free(&outcome.changes);
    assert_samples("errors_total{" TRANSLATED("other", "gpt-6") ",code=\"model_not_found\"} 1");
}

TEST(invented_names_crowd_out_no_real_one) {
    struct buf name = {0};
    for (int at = 0; at < 5000; at++) {
        buf_clear(&name);
        buf_printf(&name, "invented-%d", at);
        record_model(shard, buf_slice(&name), 404);
        struct outcome outcome = {0};
        changes_note(&outcome.changes, at < 4999 ? buf_slice(&name) : S("seed"), FATE_DROPPED);
        metrics_record(shard, &(struct request_record){.status = 200, .outcome = &outcome});
        changes_free(&outcome.changes);
    }
    record_model(shard, S("real"), 200);
    record_model(shard, S("real"), 429);
    assert_samples("requests_total{" TRANSLATED(
        "other",
        "other") ",status=\"404\"} 5000\n"
                 "requests_total{" TRANSLATED(
                     "real",
                     "gpt-6-luna") ",status=\"429\"} 1\n"
                                   "changed_fields_total{field=\"seed\",fate=\"dropped\"} 1\n"
                                   "changed_fields_total{field=\"other\",fate=\"dropped\"} 4951");
    buf_free(&name);
}

static void record_odd_models(void) {
    static char huge[100000];
    memset(huge, 'm', sizeof huge);
    const struct slice models[] = {
        S("a\"b\\c \xc3\xa9"), S("a\nb"), S("a\0b"), S("\xff"), S("other"), {huge, sizeof huge}};
    for (size_t at = 0; at < COUNT_OF(models); at++)
        record_model(shard, models[at], 200);
}

TEST(a_label_is_always_text) {
    record_odd_models();
    assert_samples("requests_total{" TRANSLATED(
        "a\\\"b\\\\c \xc3\xa9",
        "gpt-6-luna") ",status=\"200\"} 1\n"
                      "requests_total{" TRANSLATED("other", "gpt-6-luna") ",status=\"200\"} 5");
}

static void *record_many_models(void *unused) {
    struct metrics_shard *own = metrics_add_shard(metrics);
    struct buf name = {0};
    for (int at = 0; at < 6000; at++) {
        buf_clear(&name);
        buf_printf(&name, "m%d", at % 300);
        record_model(own, buf_slice(&name), 200);
    }
    buf_free(&name);
    return unused;
}

TEST(threads_lose_no_count_and_labels_stay_bounded) {
    pthread_t threads[4];
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        assert_int_equal(pthread_create(&threads[at], NULL, record_many_models, NULL), 0);
    for (size_t at = 0; at < COUNT_OF(threads); at++) {
        scrape();
        pthread_join(threads[at], NULL);
    }
    assert_samples("requests_total{" TRANSLATED(
        "m99", "gpt-6-luna") ",status=\"200\"} 80\n"
                             "requests_total{" TRANSLATED("other",
                                                          "gpt-6-luna") ",status=\"200\"} 16000");
}

static void assert_promtool_accepts(const char *text) {
    FILE *promtool = alloc_checked(popen("promtool check metrics", "w")); /* NOLINT(cert-env33-c) */
    fputs(text, promtool);
    assert_int_equal(pclose(promtool), 0);
}

TEST(promtool_accepts_the_page) {
    if (system("command -v promtool >/dev/null") != 0) /* NOLINT(cert-env33-c) */
        skip();
    assert_promtool_accepts(scrape());
    record_everything();
    record_odd_models();
    assert_promtool_accepts(scrape());
}

TEST(the_reference_table_is_current) {
    metrics_describe(&page);
    assert_documented("docs/observability.md", "metrics", buf_slice(&page));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_METRICS(shards_add_up),
        WITH_METRICS(old_and_new_are_counted_apart),
        WITH_METRICS(a_model_that_a_rule_names_has_a_label_even_if_it_always_fails),
        WITH_METRICS(invented_names_crowd_out_no_real_one),
        WITH_METRICS(a_label_is_always_text),
        WITH_METRICS(threads_lose_no_count_and_labels_stay_bounded),
        WITH_METRICS(promtool_accepts_the_page),
        WITH_METRICS(the_reference_table_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
