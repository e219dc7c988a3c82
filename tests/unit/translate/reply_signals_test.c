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
                     TEXT("a."), "'delta':{'content':''}");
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

#define ECHO(type) CREATED("'text':{'format':{'type':'" type "'}}")
#define THOUGHT DELTA("reasoning_text", "'delta':'Hm'")

TEST(text_that_was_to_be_json_is_checked_before_it_is_sent_and_before_its_finish) {
    static const struct {
        const char *events;
        enum reply_state state;
        bool has_output;
    } replies[] = {
        {TEXT("Sure"), REPLY_FAILED, false},
        {THOUGHT TEXT("```json"), REPLY_FAILED, false},
        {TEXT("1) First") COMPLETED(""), REPLY_FAILED, false},
        {TEXT("the answer") COMPLETED(""), REPLY_FAILED, false},
        {ECHO("json_schema") TEXT("Sure"), REPLY_OPEN, false},
        {ECHO("json_schema") TEXT("Sure") COMPLETED(""), REPLY_FAILED, false},
        {ECHO("json_schema") THOUGHT, REPLY_OPEN, true},
        {ECHO("text") TEXT("{}"), REPLY_OPEN, false},
        {ECHO("text") TEXT("{}") COMPLETED(""), REPLY_DONE, true},
        {TEXT("\\n") TEXT(" {"), REPLY_OPEN, true},
        {TEXT("{}") TEXT(" Hope this helps") COMPLETED(""), REPLY_FAILED, true},
        {TEXT("-12") COMPLETED(""), REPLY_DONE, true},
        {TEXT("{") COMPLETED("'status':'incomplete'"), REPLY_DONE, true},
        {TEXT("{."), REPLY_DONE, true},
        {ECHO("json_schema") TEXT("Sorry")
             COMPLETED("'status':'incomplete','incomplete_details':{'reason':'content_filter'}"),
         REPLY_DONE, true},
        {DELTA("refusal", "'delta':'No'") COMPLETED(""), REPLY_DONE, true},
        {TEXT(" ") COMPLETED(""), REPLY_FAILED, false},
        {TEXT("the answer is") COMPLETED("'status':'incomplete'"), REPLY_FAILED, false},
    };
    struct reply_spec spec = {.stream = true,
                              .json_format = true,
                              .enforces_format = true,
                              .stops = &S("."),
                              .stop_count = 1};
    for (size_t at = 0; at < COUNT_OF(replies); at++) {
        struct reply *reply = reply_after(&spec, replies[at].events);
        bool has_finish = strstr(buf_text(reply_output(reply)), "\"finish_reason\":\"");
        if (reply_state(reply) != replies[at].state ||
            (reply_output(reply)->size > 0) != replies[at].has_output ||
            has_finish != (replies[at].state == REPLY_DONE))
            fail_msg("%s gave %s", replies[at].events, buf_text(reply_output(reply)));
        assert_int_equal(reply_ignored(reply) & REPLY_BROKE_FORMAT,
                         replies[at].state == REPLY_FAILED);
        reply_free(reply);
    }
}

TEST(logprobs_are_ignored_if_an_answer_ends_without_any) {
    struct reply_spec spec = {.logprobs = true};
    assert_int_equal(ignored_after(spec, TEXT("a")), 0);
    assert_int_equal(ignored_after(spec, TEXT("a") COMPLETED("")), REPLY_LACKS_LOGPROBS);
    assert_int_equal(ignored_after(spec, CALL("function_call") COMPLETED("")), 0);
    assert_int_equal(ignored_after(spec,
                                   DELTA("output_text", "'delta':'a','logprobs':[{'token':'a'}]")
                                       COMPLETED("")),
                     0);
}

static void assert_reasoning(const char *events, bool shown, bool needs_allowance) {
    struct reply_spec spec = {.lacks_allowance = true};
    struct reply *reply = reply_after(&spec, events);
    assert_int_equal(reply_shows_reasoning(reply), shown);
    assert_int_equal(reply_needs_allowance(reply), needs_allowance);
    reply_free(reply);
}

#define REASONING_TOKENS                                                                           \
    "'usage':{'input_tokens':1,'output_tokens':9,'output_tokens_details':{'reasoning_tokens':4}}"

TEST(reasoning_needs_an_allowance_unless_the_answer_came_whole) {
    assert_reasoning(TEXT("a"), false, false);
    assert_reasoning(TEXT("a") COMPLETED("'status':'incomplete'"), false, false);
    assert_reasoning(TEXT("a") COMPLETED("'reasoning':{'effort':'none'}," REASONING_TOKENS), false,
                     false);
    assert_reasoning(CREATED("'reasoning':{'effort':'low'}"), true, true);
    assert_reasoning(THOUGHT, true, true);
    assert_reasoning(CREATED("'reasoning':{'effort':'none'}") THOUGHT, true, true);
    assert_reasoning(COMPLETED("'reasoning':{'effort':'none'},'output':[{'type':'reasoning'}]"),
                     false, false);
    assert_reasoning(COMPLETED("'status':'incomplete','usage':{'input_tokens':1,'output_tokens':9,"
                               "'output_tokens_details':{'reasoning_tokens':0}}"),
                     false, false);
    assert_reasoning(THOUGHT TEXT("a") COMPLETED(""), true, false);
    assert_reasoning(TEXT("a") COMPLETED(REASONING_TOKENS), true, false);
    assert_reasoning(TEXT("a") COMPLETED("'status':'incomplete'," REASONING_TOKENS), true, true);
    assert_reasoning(COMPLETED("'status':'incomplete'"), false, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heartbeat_continues_the_latest_delta),
        cmocka_unit_test(a_heartbeat_waits_for_the_id_of_a_stored_response),
        cmocka_unit_test(an_id_is_as_short_as_chats_and_a_model_name_is_bounded),
        cmocka_unit_test(
            text_that_was_to_be_json_is_checked_before_it_is_sent_and_before_its_finish),
        cmocka_unit_test(logprobs_are_ignored_if_an_answer_ends_without_any),
        cmocka_unit_test(reasoning_needs_an_allowance_unless_the_answer_came_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
