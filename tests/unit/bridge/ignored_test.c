/* What the bridge does when a reply ignores a part of the request. */
#include "unit/bridge/rig.h"

#define FORMAT "'response_format':{'type':'json_object'}"
#define ECHO "'text':{'format':{'type':'json_object'}},"
#define REPLY(members, text)                                                                       \
    "{'id':'r','status':'completed'," members                                                      \
    "'output':[{'type':'message','content':[{'type':'output_text','text':'" text "'}]}]}"

TEST(chat_answers_in_place_of_the_first_reply_that_ignores_the_format) {
    rig_send(FORMAT ",'stream':true");
    upstream_head(0, 200);
    upstream_data(0, DELTA("Sure"));
    assert_true(rig.sent[0].state == CANCELLED && went_to_chat(1) && !rig.status);
    upstream_answer(1, 200, "data: [DONE]\n\n");
    assert_header("x-chat2responses-cause", "ignored");
    assert_header("x-chat2responses-changes", "response_format=chat, route=chat");
    rig_send(FORMAT);
    assert_true(went_to_chat(0));
    rig_send("");
    assert_false(went_to_chat(0));
}

TEST(a_server_that_echoes_the_format_must_break_it_twice_to_lose_it) {
    for (int round = 0; round < 2; round++) {
        rig_send(FORMAT);
        assert_false(went_to_chat(0));
        upstream_answer(0, 200, REPLY(ECHO, "Sure"));
        upstream_answer(1, 200, "{}");
    }
    rig_send(FORMAT);
    assert_true(went_to_chat(0));
}

TEST(if_chat_fails_too_the_error_names_the_format_and_nothing_is_learned) {
    rig_send(FORMAT);
    upstream_answer(0, 200, REPLY("", "Sure"));
    upstream_answer(1, 404, ERROR("'message':'No such URL'"));
    assert_true(rig.status == 502 && contains(&rig.body, "'param':'response_format'"));
    rig_send(FORMAT);
    assert_false(went_to_chat(0));
}

TEST(a_stream_that_has_begun_fails_and_the_next_tries_chat_and_then_responses) {
    rig_send(FORMAT ",'stream':true");
    upstream_answer(
        0, 200,
        DELTA("{") "data: {'type':'response.completed','response':" REPLY("", "{oops") "}\n\n");
    assert_true(rig.sent_count == 2 && went_to_chat(1)); /* all came before anything was sent */
    rig_send(FORMAT ",'stream':true");
    upstream_head(0, 200);
    upstream_data(0, DELTA("{"));
    upstream_data(0, "data: {'type':'response.completed','response':" REPLY("", "{oops") "}\n\n");
    assert_true(rig.sent_count == 1 && contains(&rig.body, "response_format_ignored"));
    assert_false(contains(&rig.body, "'finish_reason':'") || contains(&rig.body, "[DONE]"));
    rig_send(FORMAT);
    upstream_answer(0, 404, ERROR("'message':'No such URL'"));
    upstream_answer(1, 200, REPLY("", "{}"));
    assert_true(went_to_chat(0) && !went_to_chat(1) && rig.status == 200);
    assert_header("x-chat2responses-route", "responses");
}

TEST(under_on_loss_drop_prose_is_passed_on_and_reported) {
    options()->loss = LOSS_DROP;
    rig_send(FORMAT);
    upstream_answer(0, 200, REPLY("", "Sure"));
    assert_true(rig.status == 200 && contains(&rig.body, "Sure"));
    assert_header("x-chat2responses-changes", "response_format=dropped");
}

TEST(missing_logprobs_are_reported_or_refused) {
    rig_send("'logprobs':true");
    upstream_answer(0, 200, OK_OBJECT);
    assert_header("x-chat2responses-changes", "logprobs=dropped");
    options()->loss = LOSS_REFUSE;
    rig_send("'logprobs':true");
    upstream_answer(0, 200, OK_OBJECT);
    assert_true(rig.status == 400 && contains(&rig.body, "'param':'logprobs'"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(chat_answers_in_place_of_the_first_reply_that_ignores_the_format),
        WITH_RIG(a_server_that_echoes_the_format_must_break_it_twice_to_lose_it),
        WITH_RIG(if_chat_fails_too_the_error_names_the_format_and_nothing_is_learned),
        WITH_RIG(a_stream_that_has_begun_fails_and_the_next_tries_chat_and_then_responses),
        WITH_RIG(under_on_loss_drop_prose_is_passed_on_and_reported),
        WITH_RIG(missing_logprobs_are_reported_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
