/* What a reply tells the bridge, and its heartbeats. */
#include "unit/test.h"

#include "unit/translate/client.h"
#include "unit/translate/quoted.h"

#define CREATED(members) "data: {'type':'response.created','response':{" members "}}\n\n"
#define DELTA(kind, members) "data: {'type':'response." kind ".delta'," members "}\n\n"
#define TEXT(text) DELTA("output_text", "'delta':'" text "'")
#define CALL(type)                                                                                 \
    "data: {'type':'response.output_item.added','item':{'type':'" type                             \
    "','name':'f','call_id':'c'}}\n\n"
#define COMPLETED(members) "data: {'type':'response.completed','response':{" members "}}\n\n"

static struct reply *reply_after(const struct reply_spec *spec, const char *quoted) {
    struct reply *reply = reply_new(spec, &(struct reply_options){.now = 1});
    struct buf body = {0};
    add_quoted(&body, "%s", quoted);
    reply_feed(reply, 0, buf_slice(&body));
    buf_free(&body);
    return reply;
}

/* `expected` is a part of the heartbeat that follows `events`, or NULL if there must be none. */
static void assert_heartbeat(struct reply_spec spec, const char *events, const char *expected) {
    spec.stream = true;
    struct reply *reply = reply_after(&spec, events);
    struct buf part = {0};
    add_quoted(&part, "%s", expected ? expected : "");
    buf_clear(reply_output(reply));
    reply_put_heartbeat(reply);
    assert_int_equal(reply_output(reply)->size > 0, expected != NULL);
    if (!strstr(buf_text(reply_output(reply)), buf_text(&part)))
        fail_msg("%s", buf_text(reply_output(reply)));
    buf_free(&part);
    reply_free(reply);
}

TEST(a_heartbeat_continues_the_latest_delta) {
    struct reply_spec plain = {0};
    assert_heartbeat(plain, "", "'delta':{'role':'assistant','refusal':null}");
    assert_heartbeat(plain, TEXT("a"), "'delta':{'content':''}");
    assert_heartbeat(plain, DELTA("refusal", "'delta':'a'"), "'delta':{'refusal':''}");
    assert_heartbeat(plain, TEXT("a") CALL("function_call") CALL("function_call"),
                     "'delta':{'tool_calls':[{'index':1,'function':{'arguments':''}}]}");
    assert_heartbeat(plain, CALL("custom_tool_call"),
                     "'delta':{'tool_calls':[{'index':0,'custom':{'input':''}}]}");
    assert_heartbeat((struct reply_spec){.legacy_functions = true}, CALL("function_call"),
                     "'delta':{'function_call':{'arguments':''}}");
    assert_heartbeat((struct reply_spec){.include_usage = true, .stops = &S("."), .stop_count = 1},
                     TEXT("a."), "'choices':[],'usage':null}");
    assert_heartbeat(plain, TEXT("a") COMPLETED(""), NULL);
}

TEST(a_heartbeat_waits_for_the_id_of_a_stored_response) {
    struct reply_spec stored = {.stored = true};
    assert_heartbeat(stored, "", NULL);
    assert_heartbeat(stored, CREATED("'id':'resp_1'"), "'id':'chatcmpl-resp_1'");
}

TEST(an_id_is_as_short_as_chats_and_a_model_name_is_bounded) {
    struct buf model = {0};
    buf_printf(&model, "%0*d", 100000, 0);
    struct reply_spec spec = {.stream = true, .model = buf_slice(&model)};
    enum { REPLIES = 3 };
    struct reply *replies[REPLIES] = {
        reply_after(&spec, CREATED("'id':'resp_0123456789012345678901234567890a'") TEXT("a")),
        reply_after(&spec, CREATED("'id':'resp_0123456789012345678901234567890b'") TEXT("a")),
        reply_after(&spec, TEXT("a"))};
    struct slice ids[REPLIES];
    for (size_t at = 0; at < REPLIES; at++) {
        struct slice output = buf_slice(reply_output(replies[at]));
        assert_in_range(output.size, 1, 3000);
        assert_true(slice_take_prefix(&output, "data: {\"id\":\"chatcmpl-"));
        ids[at] = slice_take_until(&output, '"');
        assert_int_equal(ids[at].size, 29);
    }
    assert_false(slice_equal(ids[0], ids[1]));
    for (size_t at = 0; at < REPLIES; at++)
        reply_free(replies[at]);
    buf_free(&model);
}

static unsigned ignored_after(struct reply_spec spec, const char *events) {
    struct reply *reply = reply_after(&spec, events);
    unsigned ignored = reply_ignored(reply);
    reply_free(reply);
    return ignored;
}

TEST(an_ignored_format_shows_in_the_echo_or_else_in_the_answer) {
    static const struct {
        const char *events;
        bool ignored;
    } replies[] = {
        {CREATED("'text':{'format':{'type':'text'}}"), true},
        {CREATED("'text':{'format':{'type':'json_schema'}}") TEXT("Sure!") COMPLETED(""), false},
        {TEXT("Sure!") COMPLETED(""), true},
        {TEXT("```json") TEXT("{}```") COMPLETED(""), true},
        {TEXT("{}") TEXT(" Hope this helps") COMPLETED(""), true},
        {TEXT("1) First") COMPLETED(""), true},
        {TEXT("\\n") TEXT(" {") TEXT("} ") TEXT("\\n") COMPLETED(""), false},
        {TEXT("-12") COMPLETED(""), false},
        {TEXT("{"), false},
        {TEXT("{") COMPLETED("'status':'incomplete'"), false},
        {TEXT("{.") COMPLETED(""), false},
        {TEXT("Wait") CALL("function_call") COMPLETED(""), false},
        {DELTA("refusal", "'delta':'No'") COMPLETED(""), false},
        {COMPLETED(""), false},
    };
    struct reply_spec spec = {.expects_format = true, .stops = &S("."), .stop_count = 1};
    for (size_t at = 0; at < COUNT_OF(replies); at++) {
        assert_int_equal(ignored_after(spec, replies[at].events),
                         replies[at].ignored ? REPLY_IGNORED_FORMAT : 0);
        assert_int_equal(ignored_after((struct reply_spec){0}, replies[at].events), 0);
    }
}

TEST(logprobs_are_ignored_if_text_comes_without_any) {
    struct reply_spec spec = {.logprobs = true};
    assert_int_equal(ignored_after(spec, TEXT("a")), REPLY_IGNORED_LOGPROBS);
    assert_int_equal(ignored_after(spec, CALL("function_call") COMPLETED("")), 0);
    assert_int_equal(
        ignored_after(spec, DELTA("output_text", "'delta':'a','logprobs':[{'token':'a'}]")), 0);
}

static void assert_reasoning(const char *events, bool shown, bool ruled_out) {
    struct reply_spec spec = {0};
    struct reply *reply = reply_after(&spec, events);
    assert_int_equal(reply_shows_reasoning(reply), shown);
    assert_int_equal(reply_shows_no_reasoning(reply), ruled_out);
    reply_free(reply);
}

TEST(reasoning_shows_in_items_tokens_or_the_echoed_effort) {
    assert_reasoning(TEXT("a"), false, false);
    assert_reasoning(TEXT("a") COMPLETED("'reasoning':{'effort':null}"), false, true);
    assert_reasoning(COMPLETED("'reasoning':{'effort':'none'}"), false, true);
    assert_reasoning(CREATED("'reasoning':{'effort':'low'}"), true, false);
    assert_reasoning(COMPLETED("'output':[{'type':'reasoning'}]"), true, false);
    assert_reasoning(COMPLETED("'usage':{'input_tokens':1,'output_tokens':2,"
                               "'output_tokens_details':{'reasoning_tokens':1}}"),
                     true, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heartbeat_continues_the_latest_delta),
        cmocka_unit_test(a_heartbeat_waits_for_the_id_of_a_stored_response),
        cmocka_unit_test(an_id_is_as_short_as_chats_and_a_model_name_is_bounded),
        cmocka_unit_test(an_ignored_format_shows_in_the_echo_or_else_in_the_answer),
        cmocka_unit_test(logprobs_are_ignored_if_text_comes_without_any),
        cmocka_unit_test(reasoning_shows_in_items_tokens_or_the_echoed_effort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
