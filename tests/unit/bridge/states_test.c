/* Each step that bridge/state.h allows, named FROM_to_TO. */
#include "unit/bridge/rig.h"

#define NO_PENALTY                                                                                 \
    "{'error':{'message':'Unsupported parameter: presence_penalty','param':'presence_penalty'}}"
#define CHAT_ONLY                                                                                  \
    "{'error':{'message':'The model m is not supported with the Responses API.','param':'model'}}"

/* Large enough to be looked up and translated on another thread. */
static void start_large_request(void) {
    enum { SIZE = 17 * 1024 * 1024 };
    struct buf members = {0};
    buf_add_text(&members, "'padding':'");
    memset(buf_reserve(&members, SIZE), 'x', SIZE);
    members.size += SIZE;
    buf_add_char(&members, '\'');
    rig_start(buf_text(&members));
    buf_free(&members);
}

static void stop_loop(void *loop) {
    loop_stop(loop);
}

/* Runs only the deferred tasks, so that the end of another thread's work goes unnoticed. */
static void run_deferred(void) {
    struct task stop = {.run = stop_loop, .context = rig.transport.loop};
    loop_defer(rig.transport.loop, &stop);
    loop_run(rig.transport.loop);
}

static void leave(void) {
    bridge_free(rig.bridge);
    rig.bridge = NULL;
    rig_turn();
}

TEST(new_to_looking_up_to_translating_to_sending_to_reading_to_done) {
    start_large_request();
    assert_state(BRIDGE_NEW);
    run_deferred();
    assert_state(BRIDGE_LOOKING_UP);
    rig_wait_out(BRIDGE_LOOKING_UP);
    assert_state(BRIDGE_TRANSLATING);
    rig_wait_out(BRIDGE_TRANSLATING);
    assert_state(BRIDGE_SENDING);
    assert_slice(buf_slice(&rig.sent[0].url), "http://127.0.0.1:9/v1/responses");
    upstream_head(0, 200);
    assert_state(BRIDGE_READING);
    upstream_data(0, OK_OBJECT);
    upstream_end(0, NULL);
    assert_state(BRIDGE_DONE);
    assert_true(rig.status == 200 && rig.whole && contains(&rig.body, "'content':'ok'"));
}

TEST(translating_to_identifying_and_back_or_to_done) {
    rig.params.policy.server = NULL;
    rig_send("'seed':1");
    assert_state(BRIDGE_IDENTIFYING);
    leave();
    assert_int_equal(rig.sent[0].state, CANCELLED);
    rig_send("'seed':1");
    upstream_answer(0, 404, "");
    upstream_answer(1, 404, "");
    assert_state(BRIDGE_SENDING);
}

TEST(new_to_relaying_to_done) {
    rig.params.policy.route = ROUTE_CHAT;
    rig_send("'seed':1");
    assert_state(BRIDGE_RELAYING);
    assert_slice(buf_slice(&rig.sent[0].url), "http://127.0.0.1:9/v1/chat/completions");
    assert_true(contains(&rig.sent[0].body, "'seed':1"));
    upstream_answer(0, 200, "{}");
    assert_state(BRIDGE_DONE);
    assert_slice(buf_slice(&rig.body), "{}");
    assert_header("x-chat2responses-route", "chat");
}

TEST(relaying_counts_tokens_and_times_the_first_one) {
    rig.params.policy.route = ROUTE_CHAT;
    rig_send("'stream':true");
    upstream_head(0, 200);
    upstream_data(0,
                  "data: {'choices':[{'index':0,'delta':{'role':'assistant','content':''}}]}\n\n");
    assert_int_equal(rig.outcome.first_output_at, 0);
    upstream_data(0, "data: "
                     "{'choices':[{'index':0,'delta':{'content':'a'},'finish_reason':'length'}],'"
                     "usage':{'prompt_tokens':7,'completion_tokens':1}}\n\n");
    upstream_end(0, NULL);
    assert_true(rig.outcome.first_output_at && rig.outcome.reply.usage.prompt == 7);
    assert_int_equal(rig.outcome.reply.finishes[FINISH_LENGTH], 1);
}

TEST(relaying_to_done_when_the_reply_is_cut) {
    rig.params.policy.route = ROUTE_CHAT;
    rig_send("");
    upstream_head(0, 200);
    upstream_end(0, &(struct api_error){.status = 502});
    assert_state(BRIDGE_DONE);
    assert_true(rig.ended && !rig.whole);
}

TEST(any_state_to_done_when_the_client_leaves) {
    rig_start("");
    leave();
    assert_int_equal(rig.sent_count, 0);
    for (enum bridge_state last = BRIDGE_LOOKING_UP; last <= BRIDGE_TRANSLATING; last++) {
        start_large_request();
        run_deferred();
        if (last == BRIDGE_TRANSLATING)
            rig_wait_out(BRIDGE_LOOKING_UP);
        assert_state(last);
        leave();
        assert_int_equal(rig.sent_count, 0);
    }
    for (enum bridge_state last = BRIDGE_SENDING; last <= BRIDGE_RELAYING; last++) {
        rig.params.policy.route = last == BRIDGE_RELAYING ? ROUTE_CHAT : ROUTE_RESPONSES;
        rig_send("");
        if (last == BRIDGE_READING)
            upstream_head(0, 200);
        assert_state(last);
        leave();
        assert_int_equal(rig.sent[0].state, CANCELLED);
        assert_int_equal(rig.status, 0);
    }
}

TEST(translating_to_done_for_an_invalid_request) {
    rig_send("'n':0");
    assert_state(BRIDGE_DONE);
    assert_true(rig.status == 400 && rig.sent_count == 0 && contains(&rig.body, "'param':'n'"));
}

TEST(translating_to_relaying_for_what_only_chat_can_do) {
    rig.params.policy.options.translation.loss = LOSS_CHAT;
    rig_send("'logit_bias':{'1':1}");
    assert_state(BRIDGE_RELAYING);
    assert_true(rig.sent_count == 1 && contains(&rig.sent[0].body, "logit_bias"));
}

TEST(sending_to_translating_after_a_rejection_that_can_be_cured) {
    rig_send("'presence_penalty':1");
    upstream_answer(0, 400, NO_PENALTY);
    assert_state(BRIDGE_SENDING);
    assert_false(contains(&rig.sent[1].body, "penalty"));
    upstream_answer(1, 200, OK_OBJECT);
    assert_header("x-chat2responses-changes", "presence_penalty=dropped");
    rig_send("'presence_penalty':1");
    assert_false(contains(&rig.sent[0].body, "penalty"));
}

TEST(sending_to_relaying_for_a_chat_only_model) {
    rig_send("");
    upstream_answer(0, 400, CHAT_ONLY);
    assert_state(BRIDGE_RELAYING);
    upstream_answer(1, 200, "{}");
    assert_int_equal(rig.status, 200);
}

TEST(sending_to_done_for_a_final_error_without_waiting_for_other_calls) {
    rig_send("'n':2");
    upstream_answer(1, 429, "{'error':{'message':'Slow down'}}");
    assert_state(BRIDGE_DONE);
    assert_true(rig.status == 429 && rig.sent[0].state == CANCELLED);
}

TEST(sending_to_done_when_the_upstream_is_unreachable) {
    rig_send("");
    upstream_end(0, &(struct api_error){.status = 502});
    assert_state(BRIDGE_DONE);
    assert_true(rig.status == 502 && rig.sent_count == 1);
}

TEST(sending_lasts_while_the_body_is_still_being_uploaded) {
    rig_send("'stream':true");
    rig.sent[0].still_uploading = true;
    upstream_head(0, 200);
    assert_state(BRIDGE_SENDING);
    rig.sent[0].still_uploading = false;
    upstream_data(0, DELTA("o"));
    assert_state(BRIDGE_READING);
}

TEST(only_rejected_calls_are_sent_again) {
    rig_send("'n':3,'presence_penalty':1");
    upstream_answer(0, 400, NO_PENALTY);
    upstream_head(1, 200);
    assert_int_equal(rig.sent_count, 3);
    upstream_answer(2, 400, NO_PENALTY);
    assert_int_equal(rig.sent_count, 5);
    upstream_data(1, OK_OBJECT);
    upstream_end(1, NULL);
    upstream_answer(3, 200, OK_OBJECT);
    upstream_answer(4, 200, OK_OBJECT);
    assert_true(rig.status == 200 && contains(&rig.body, "'index':2"));
}

TEST(a_request_that_may_have_run_never_goes_to_chat) {
    rig_send("'n':2");
    upstream_head(0, 200);
    upstream_answer(1, 400, CHAT_ONLY);
    assert_true(rig.status == 400 && rig.sent_count == 2);
}

TEST(reading_to_done_keeps_the_connection_of_a_finished_stream) {
    rig_send("'stream':true");
    upstream_head(0, 200);
    upstream_data(0, DELTA("ok"));
    bridge_pause(rig.bridge, true);
    assert_true(rig.status == 200 && rig.sent[0].paused);
    upstream_data(0, COMPLETED);
    assert_state(BRIDGE_DONE);
    assert_true(rig.sent[0].state == ABANDONED && contains(&rig.body, "[DONE]"));
}

TEST(reading_to_done_with_an_error_event_when_the_stream_is_cut) {
    rig_send("'stream':true");
    upstream_head(0, 200);
    upstream_data(0, DELTA("o"));
    upstream_end(0, NULL);
    assert_state(BRIDGE_DONE);
    assert_true(contains(&rig.body, "data: {'error'") && !contains(&rig.body, "[DONE]"));
}

TEST(reading_to_done_when_usage_is_overdue) {
    rig.params.policy.options.stop_wait = 1;
    rig_send("'stream':true,'stop':'k','stream_options':{'include_usage':true}");
    upstream_head(0, 200);
    upstream_data(0, DELTA("ok!"));
    assert_state(BRIDGE_READING);
    rig_wait_out(BRIDGE_READING);
    assert_true(rig.sent[0].state == CANCELLED && contains(&rig.body, "[DONE]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(new_to_looking_up_to_translating_to_sending_to_reading_to_done),
        WITH_RIG(translating_to_identifying_and_back_or_to_done),
        WITH_RIG(new_to_relaying_to_done),
        WITH_RIG(relaying_counts_tokens_and_times_the_first_one),
        WITH_RIG(relaying_to_done_when_the_reply_is_cut),
        WITH_RIG(any_state_to_done_when_the_client_leaves),
        WITH_RIG(translating_to_done_for_an_invalid_request),
        WITH_RIG(translating_to_relaying_for_what_only_chat_can_do),
        WITH_RIG(sending_to_translating_after_a_rejection_that_can_be_cured),
        WITH_RIG(sending_to_relaying_for_a_chat_only_model),
        WITH_RIG(sending_to_done_for_a_final_error_without_waiting_for_other_calls),
        WITH_RIG(sending_to_done_when_the_upstream_is_unreachable),
        WITH_RIG(sending_lasts_while_the_body_is_still_being_uploaded),
        WITH_RIG(only_rejected_calls_are_sent_again),
        WITH_RIG(a_request_that_may_have_run_never_goes_to_chat),
        WITH_RIG(reading_to_done_keeps_the_connection_of_a_finished_stream),
        WITH_RIG(reading_to_done_with_an_error_event_when_the_stream_is_cut),
        WITH_RIG(reading_to_done_when_usage_is_overdue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
