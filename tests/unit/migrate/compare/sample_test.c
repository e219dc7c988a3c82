#include "migrate/compare/sample.h"

#include "base/clock.h"
#include "unit/test.h"

#define CHUNK(delta) "data: {\"choices\":[{\"index\":0,\"delta\":" delta "}]}\n\n"
#define FINISH "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n"
#define KEY "sk-test/0123456789"

static struct buf written;

/* Feeds the body a byte at a time. Says whether asking again may help. */
static bool read_reply(int status, const char *type, const char *body, bool whole) {
    struct headers headers = {0};
    struct secrets secrets = {0};
    struct sample sample = {.started_at = SECOND};
    headers_add(&headers, S("Content-Type"), slice_of(type));
    headers_add(&headers, S("Authorization"), S("Bearer " KEY));
    secrets_add_headers(&secrets, &headers);
    sample_head(&sample, status, &headers);
    for (const char *at = body; *at; at++)
        completion_feed(&sample.completion, (struct slice){at, 1});
    sample_end(&sample, whole, 3 * SECOND);
    sample_note_outcome(&sample, &(struct outcome){.first_output_at = 2 * SECOND});
    buf_clear(&written);
    sample_write(&sample, 1, &secrets, &written);
    bool transient = sample_is_transient(&sample);
    sample_free(&sample);
    secrets_free(&secrets);
    headers_free(&headers);
    return transient;
}

static bool read_stream(const char *body) {
    return read_reply(200, "text/event-stream; charset=utf-8", body, true);
}

static void assert_written(const char *part) {
    if (!slice_contains(buf_slice(&written), part))
        fail_msg("%s is not in %s", part, buf_text(&written));
}

TEST(a_stream_comes_to_the_same_as_an_object) {
    const char *choices = "\"choices\":[{\"content\":\"a😀\",\"refusal\":null,\"reasoning\":null,"
                          "\"finish_reason\":\"stop\",\"tool_calls\":[{\"name\":\"f\","
                          "\"arguments\":\"{}\"},{\"name\":\"g\",\"arguments\":\"x\"}]}]";
    read_reply(200, "application/json",
               "{\"choices\":[{\"finish_reason\":\"stop\",\"message\":{\"content\":\"a😀\","
               "\"tool_calls\":[{\"function\":{\"name\":\"f\",\"arguments\":\"{}\"}},"
               "{\"custom\":{\"name\":\"g\",\"input\":\"x\"}}]}}]}",
               true);
    assert_written(choices);
    assert_written("\"first_token_ms\":null");
    assert_written("\"usage\":null");
    /* clang-format off */
    read_stream(CHUNK("{\"content\":\"a\\ud83d\"}")
                CHUNK("{\"content\":\"\\ude00\"}")
                CHUNK("{\"tool_calls\":[{\"index\":0,\"function\":{\"name\":\"f\",\"arguments\":\"{\"}}]}")
                CHUNK("{\"tool_calls\":[{\"index\":1,\"custom\":{\"name\":\"g\",\"input\":\"x\"}}]}")
                CHUNK("{\"tool_calls\":[{\"index\":0,\"function\":{\"arguments\":\"}\"}}]}")
                FINISH
                "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":3,\"completion_tokens\":4}}");
    /* clang-format on */
    assert_written(choices);
    assert_written("\"first_token_ms\":1000.0,\"total_ms\":2000.0");
    assert_written("\"usage\":{\"prompt\":3,\"completion\":4,\"cached\":null,\"reasoning\":null}");
}

TEST(a_failure_never_looks_like_a_success) {
    assert_true(read_stream(CHUNK("{\"content\":\"a\"}")));
    assert_written("\"ok\":false,\"status\":200,\"error\":{\"message\":\"The reply was cut off.\"");
    assert_true(read_stream(FINISH "data: {\"error\":{\"message\":\"Oops\"}}\n\n"));
    assert_written("\"error\":{\"message\":\"Oops\",\"code\":null}");
    assert_true(read_reply(200, "application/json", "{\"choi", false));
    assert_false(read_reply(200, "text/html", "<p>Log in</p>", true));
    assert_written("\"ok\":false");
    assert_false(read_reply(200, "application/json", "{}", true));
    assert_written("no choices");
}

TEST(only_temporary_failures_are_transient) {
    assert_true(read_reply(429, "application/json", "{}", true));
    assert_true(read_reply(503, "text/html", "<h1>Busy</h1>", true));
    assert_written("<h1>Busy</h1>");
    assert_true(read_reply(200, "text/event-stream", ": keepalive\n\n", true));
    assert_true(read_reply(200, "text/event-stream", "", true));
    assert_false(read_reply(400, "application/json", "{}", true));
    assert_false(read_reply(429, "", "{\"error\":{\"code\":\"insufficient_quota\"}}", true));
}

TEST(a_quoted_key_is_redacted_however_it_is_escaped) {
    read_reply(401, "", "{\"error\":{\"message\":\"Bad key sk-test\\/0123456789.\"}}", true);
    assert_written("Bad key [redacted].");
    read_stream(CHUNK("{\"content\":\"sk-test/01\"}") CHUNK("{\"content\":\"23456789!\"}") FINISH);
    assert_written("\"content\":\"[redacted]!\"");
}

static int64_t wait_for(const char *name, const char *value) {
    struct headers headers = {0};
    struct sample sample = {0};
    headers_add(&headers, slice_of(name), slice_of(value));
    sample_head(&sample, 429, &headers);
    headers_free(&headers);
    return sample.retry_after;
}

TEST(reads_how_long_to_wait) {
    assert_int_equal(wait_for("retry-after-ms", "250"), 250 * MILLISECOND);
    assert_int_equal(wait_for("Retry-After", "2"), 2 * SECOND);
    assert_int_equal(wait_for("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), 600 * SECOND);
    assert_int_equal(wait_for("Retry-After", "Sat, 01 Jan 2000 00:00:00 GMT"), 0);
    assert_int_equal(wait_for("Retry-After", "nan"), 0);
    assert_int_equal(wait_for("Retry-After", "-1"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_comes_to_the_same_as_an_object),
        cmocka_unit_test(a_failure_never_looks_like_a_success),
        cmocka_unit_test(only_temporary_failures_are_transient),
        cmocka_unit_test(a_quoted_key_is_redacted_however_it_is_escaped),
        cmocka_unit_test(reads_how_long_to_wait),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buf_free(&written);
    return failures;
}
