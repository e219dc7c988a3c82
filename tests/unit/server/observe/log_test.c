#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "server/observe/line.h"
#include "unit/document.h"
#include "unit/server/observe/sample.h"
#include "json/json.h"

static const int64_t noon = 1800014400 * SECOND + 7 * MILLISECOND;

TEST(the_documented_lines_are_real) {
    struct outcome outcome = sample_outcome();
    struct request_record record = sample_record(&outcome);
    struct buf lines = {0};
    changes_note(&outcome.changes, S("seed"), FATE_DROPPED);
    buf_add_text(&lines, "```\n");
    line_of_request(&lines, LOG_TEXT, noon, &record);
    line_of_request(&lines, LOG_JSON, noon, &record);
    buf_add_text(&lines, "```\n");
    assert_documented("docs/observability.md", "lines", buf_slice(&lines));
    changes_free(&outcome.changes);
    buf_free(&lines);
}

TEST(a_line_has_no_query_and_no_made_up_figure) {
    struct request_record record = {.method = S("GET"),
                                    .path = S("/v1/models?key=secret"),
                                    .client_left = true,
                                    .outcome = &(struct outcome){.route = ROUTE_RELAY}};
    struct buf line = {0};
    line_of_request(&line, LOG_TEXT, noon, &record);
    assert_slice(buf_slice(&line),
                 "2027-01-15T12:00:00.007Z GET /v1/models 499 client_left=true route=relay\n");
    buf_free(&line);
}

TEST(a_line_says_what_was_asked_and_why_it_failed) {
    struct outcome outcome = {.route = ROUTE_CHAT,
                              .chat_cause = CHAT_CAUSE_REJECTED,
                              .rejection_code = "invalid_value",
                              .model = "new",
                              .error_code = "upstream_interrupted",
                              .error_param = "tools[0]"};
    struct request_record record = {.status = 502, .model = S("old"), .outcome = &outcome};
    struct buf line = {0};
    buf_add_text(&outcome.error_detail, "Connection reset");
    line_of_request(&line, LOG_TEXT, noon, &record);
    assert_slice(buf_slice(&line),
                 "2027-01-15T12:00:00.007Z - - 502 error=upstream_interrupted error_param=tools[0] "
                 "error_detail=\"Connection reset\" route=chat chat_cause=rejected "
                 "rejection=invalid_value model=old upstream_model=new\n");
    outcome_free(&outcome);
    buf_free(&line);
}

TEST(a_line_sums_up_the_carried_turns) {
    struct outcome outcome = {
        .carry = {{[RECALL_RESTORED] = 5, [RECALL_NOT_FOUND] = 1, [RECALL_STORE_FAILED] = 2},
                  {[DISCARD_MODEL] = 1, [DISCARD_OTHER] = 2}}};
    struct buf line = {0};
    line_of_request(&line, LOG_TEXT, noon, &(struct request_record){.outcome = &outcome});
    assert_string_equal(strstr(buf_text(&line), "carry_"),
                        "carry_turns=8 carry_restored=5 carry_miss_cause=store_failed "
                        "carry_discarded=3\n");
    buf_free(&line);
}

static void assert_one_harmless_line(struct slice line) {
    assert_in_range(line.size, 1, 11000);
    assert_true(slice_take_suffix(&line, "\n"));
    for (size_t at = 0; at < line.size; at++)
        assert_true((unsigned char)line.data[at] >= ' ' && line.data[at] != 0x7f);
    assert_false(slice_contains(line, "\xc2\x9b"));
}

TEST(any_bytes_make_one_bounded_line) {
    static char noise[5000];
    struct buf line = {0};
    uint32_t seed = 1;
    for (size_t size = 0; size < sizeof noise; size += 1 + size / 8) {
        for (size_t at = 0; at < size; at++)
            noise[at] =
                "\"\\\n\x1b\x7f\xc2\x9b\xff a="[(seed = seed * 1664525 + 1013904223) / 65536 % 12];
        struct slice text = {noise, size};
        struct outcome outcome = {.error_code = "a\nb",
                                  .error_param = "\x1b[2J",
                                  .model = "\xff\n",
                                  .rejection_code = "\"\r",
                                  .error_detail = {.data = noise, .size = size}};
        struct request_record record = {.method = text,
                                        .path = text,
                                        .model = text,
                                        .request_id = text,
                                        .upstream_request_id = text,
                                        .traceparent = text,
                                        .status = 200,
                                        .outcome = &outcome};
        for (int form = 0; form < 4; form++) {
            enum log_format format = form % 2 ? LOG_JSON : LOG_TEXT;
            buf_clear(&line);
            if (form < 2)
                line_of_request(&line, format, noon, &record);
            else
                line_of_message(&line, format, noon, LEVEL_ERROR, text);
            assert_one_harmless_line(buf_slice(&line));
            struct arena arena = {0};
            const json *parsed = json_parse(&arena, buf_slice(&line), NULL);
            assert_int_equal(json_is(json_get(parsed, "level"), "error"), format == LOG_JSON);
            arena_free(&arena);
        }
    }
    buf_free(&line);
}

enum { LINES_EACH = 5000 };

static void *log_many(void *unused) {
    struct outcome outcome = sample_outcome();
    struct request_record record = sample_record(&outcome);
    for (int at = 0; at < LINES_EACH; at++)
        log_request(&record);
    return unused;
}

TEST(lines_appear_without_a_stop) {
    int ends[2];
    char bytes[200];
    assert_int_equal(pipe(ends), 0);
    log_start(ends[1], LOG_AUTO);
    for (int round = 0; round < 4; round++) {
        if (round % 2)
            log_message(LEVEL_WARNING, "round %d", round);
        else
            log_request(&(struct request_record){.outcome = &(struct outcome){0}});
        assert_int_equal(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 5000), 1);
        struct slice line = {bytes, (size_t)read(ends[0], bytes, sizeof bytes)};
        assert_true(slice_contains(line, round % 2 ? "\"level\":\"warning\",\"message\":\"round "
                                                   : "\"status\":499"));
    }
    log_stop();
    close(ends[0]);
    close(ends[1]);
}

static void *read_to_end(void *fd) {
    struct buf *all = NEW(struct buf);
    for (ssize_t got; (got = read(*(int *)fd, buf_reserve(all, 65536), 65536)) > 0;)
        all->size += (size_t)got;
    return all;
}

TEST(each_line_is_written_whole_or_counted_as_dropped) {
    int ends[2];
    pthread_t threads[3];
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    uint64_t dropped_before = log_dropped_lines();
    log_start(ends[1], LOG_JSON);
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        assert_int_equal(pthread_create(&threads[at], NULL, log_many, NULL), 0);
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        pthread_join(threads[at], NULL);
    uint64_t dropped = log_dropped_lines() - dropped_before;
    assert_true(dropped > 0); /* nobody has read yet */

    void *all = NULL;
    assert_int_equal(pthread_create(&threads[0], NULL, read_to_end, &ends[0]), 0);
    log_stop();
    close(ends[1]);
    pthread_join(threads[0], &all);
    uint64_t written = 0;
    for (struct slice rest = buf_slice(all); rest.size; written++) {
        struct slice line = slice_take_until(&rest, '\n');
        assert_true(slice_starts_with(line, "{\"time\":") && slice_ends_with(line, ":9120}"));
    }
    assert_int_equal(written + dropped, COUNT_OF(threads) * LINES_EACH);
    close(ends[0]);
    buf_free(all);
    free(all);
}

TEST(a_reader_that_is_gone_costs_only_lines) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    uint64_t dropped_before = log_dropped_lines();
    log_start(ends[1], LOG_TEXT);
    log_message(LEVEL_INFO, "unread");
    log_stop();
    assert_int_equal(log_dropped_lines() - dropped_before, 1);
    close(ends[1]);
}

/* Last, because it leaves the writer stuck. */
TEST(stopping_gives_up_on_a_stalled_reader) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    log_start(ends[1], LOG_TEXT);
    log_many(NULL);
    int64_t start = clock_now();
    log_stop();
    assert_in_range(clock_now() - start, 0, 10 * SECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_documented_lines_are_real),
        cmocka_unit_test(a_line_has_no_query_and_no_made_up_figure),
        cmocka_unit_test(a_line_says_what_was_asked_and_why_it_failed),
        cmocka_unit_test(a_line_sums_up_the_carried_turns),
        cmocka_unit_test(any_bytes_make_one_bounded_line),
        cmocka_unit_test(lines_appear_without_a_stop),
        cmocka_unit_test(each_line_is_written_whole_or_counted_as_dropped),
        cmocka_unit_test(a_reader_that_is_gone_costs_only_lines),
        cmocka_unit_test(stopping_gives_up_on_a_stalled_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
