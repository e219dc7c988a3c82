/* A model that a rule has put in place of the application's. */
#include "bridge/quirks.h"
#include "bridge/renaming.h"
#include "unit/bridge/rig.h"

#define THOUGHT "data: {'type':'response.output_item.added','item':{'type':'reasoning'}}\n\n"

static void rename_from(const char *old_model) {
    static const struct rule rule = {.pattern = "*", .rename = "m", .reasoning_allowance = 1000};
    rig.params.policy.rule = &rule;
    renaming_set_options(&rule, slice_of(old_model), options());
}

static bool has_sent(size_t transfer, const char *part) {
    return transfer < rig.sent_count && contains(&rig.sent[transfer].body, part);
}

TEST(only_an_old_model_that_is_known_to_have_reasoned_goes_on_reasoning) {
    static const char *const reasoned[] = {"o1",    "o3-mini", "openai/o4-mini", "ft:o4-mini:a::b",
                                           "gpt-5", "gpt-5.1", "gpt-6-luna"};
    static const char *const others[] = {"gpt-4o", "gpt-4.1", "gpt-35-turbo", "gpt-5-chat-latest",
                                         "olmo2",  "o",       "gpt-",         "prod"};
    for (size_t at = 0; at < COUNT_OF(reasoned); at++) {
        rename_from(reasoned[at]);
        assert_false(options()->reasons_least);
    }
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        rename_from(others[at]);
        assert_true(options()->reasons_least);
    }
}

TEST(a_rejected_effort_becomes_the_nearest_and_is_learned) {
    static const char *const errors[][2] = {
        {ERROR("'param':'reasoning.effort','message':'`none` is not supported. Supported values "
               "are: `low`, `high`.'"),
         "'effort':'low'"},
        {ERROR("'message':'level `none` not supported, valid levels: medium, high'"),
         "'effort':'medium'"},
        {ERROR("'message':'Reasoning is mandatory for this endpoint and cannot be disabled.'"),
         "'effort':'low'"},
        {ERROR("'message':'Reasoning is mandatory for qwen3-max.'"), "'effort':'low'"},
        {ERROR("'param':'reasoning.effort','code':'unsupported_parameter'"), NULL},
        {"{'error':'Model m does not support parameter reasoningEffort.'}", NULL},
        {ERROR("'message':'unknown field `reasoning` in request body'"), NULL},
    };
    rename_from("gpt-4o");
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        quirks_forget(rig.params.shared.quirks);
        rig_send("'temperature':0");
        upstream_answer(0, 400, errors[at][0]);
        upstream_answer(1, 200, OK_OBJECT);
        rig_send("'temperature':0");
        if (errors[at][1] ? !has_sent(0, errors[at][1]) : has_sent(0, "effort"))
            fail_msg("%s led to %s", errors[at][0], buf_text(&rig.sent[0].body));
        assert_true(has_sent(0, "temperature"));
    }
}

TEST(efforts_that_are_rejected_without_a_list_run_out) {
    rename_from("gpt-4o");
    rig_send("");
    for (size_t call = 0; call < 2; call++)
        upstream_answer(call, 400, ERROR("'param':'reasoning.effort'"));
    assert_true(has_sent(1, "'low'") && !has_sent(2, "effort") && !went_to_chat(2));
}

TEST(what_one_effort_rejects_is_still_sent_at_another) {
    rename_from("o3");
    rig_send("'temperature':0");
    upstream_answer(0, 400, ERROR("'param':'temperature'"));
    upstream_answer(1, 200, OK_OBJECT);
    rename_from("gpt-4o");
    rig_send("'temperature':0");
    assert_true(has_sent(0, "temperature"));
}

TEST(unasked_reasoning_is_cancelled_and_resent_with_an_allowance) {
    rename_from("gpt-4o");
    rig_send("'stream':true,'max_tokens':50");
    assert_true(has_sent(0, "'max_output_tokens':50,"));
    upstream_head(0, 200);
    upstream_data(0, THOUGHT);
    assert_true(rig.sent[0].state == CANCELLED && has_sent(1, "'max_output_tokens':1050"));
    upstream_answer(1, 200, THOUGHT DELTA("ok") COMPLETED);
    assert_true(rig.sent_count == 2 && contains(&rig.body, "[DONE]"));
    assert_header("x-chat2responses-changes", "reasoning_effort=added, max_tokens=emulated");
    rig_send("'max_tokens':50");
    assert_true(has_sent(0, "'max_output_tokens':1050"));
}

TEST(a_stream_that_has_had_a_heartbeat_goes_on_under_the_same_id) {
    rename_from("gpt-4o");
    rig.params.policy.options.heartbeat = 1;
    rig_send("'stream':true,'max_tokens':50");
    while (!rig.status)
        rig_turn();
    upstream_head(0, 200);
    upstream_data(0, THOUGHT);
    char *start = slice_dup(slice_head(buf_slice(&rig.body), 50));
    buf_clear(&rig.body);
    upstream_answer(1, 200, DELTA("ok") COMPLETED);
    assert_true(slice_starts_with(buf_slice(&rig.body), start) && !contains(&rig.body, "role"));
    assert_true(contains(&rig.body, "'content':'ok'") && contains(&rig.body, "[DONE]"));
    alloc_free(start);
}

TEST(an_answer_that_came_whole_despite_reasoning_is_kept) {
    rename_from("gpt-4o");
    rig_send("'max_tokens':50");
    upstream_answer(0, 200,
                    "{'status':'completed','output':[{'type':'reasoning'},{'type':'message','"
                    "content':[{'text':'ok'}]}]}");
    assert_true(rig.status == 200 && rig.sent_count == 1);
}

TEST(an_allowance_that_pays_only_for_cut_text_is_left_off) {
    rename_from("o3");
    rig_send("'max_tokens':1");
    upstream_answer(0, 200, DELTA("o") DELTA("k") COMPLETED);
    rig_send("'max_tokens':50");
    assert_true(has_sent(0, "'max_output_tokens':50,"));
}

TEST(a_renamed_model_that_only_chat_serves_is_adjusted_there) {
    rename_from("gpt-4o");
    rig_send("'temperature':0,'max_tokens':50");
    upstream_answer(0, 400, ERROR("'code':'unsupported_api_for_model'"));
    upstream_answer(1, 400, ERROR("'param':'reasoning_effort','code':'unknown_parameter'"));
    upstream_answer(2, 400, ERROR("'param':'max_tokens','code':'unsupported_parameter'"));
    upstream_answer(3, 200, "{}");
    assert_int_equal(rig.status, 200);
    rig_send("'temperature':0,'max_tokens':50");
    assert_true(went_to_chat(0) && has_sent(0, "'temperature':0,'max_completion_tokens':50}"));
}

TEST(the_added_effort_never_fails_a_request_and_two_rejections_teach_that) {
    rename_from("gpt-4o");
    for (int round = 0; round < 2; round++) {
        rig_send("");
        assert_true(has_sent(0, "effort"));
        upstream_answer(0, 400, ERROR("'message':'The thinking budget is invalid.'"));
        upstream_answer(1, 200, OK_OBJECT);
    }
    rig_send("");
    assert_false(has_sent(0, "effort"));
}

TEST(a_conflict_between_fields_changes_one_and_teaches_nothing) {
    static const char *const errors[] = {
        ERROR("'message':'temperature and top_p cannot both be specified'"),
        ERROR("'param':'tools','message':'web_search cannot be used with reasoning.effort `none`'"),
    };
    rename_from("gpt-4o");
    for (size_t round = 0; round < 3 * COUNT_OF(errors); round++) {
        rig_send("'temperature':0,'top_p':0.5,'tools':[{'type':'web_search'}]");
        assert_true(has_sent(0, "top_p") && has_sent(0, "'effort':'none'"));
        upstream_answer(0, 400, errors[round % COUNT_OF(errors)]);
        assert_true(has_sent(1, "temperature") && has_sent(1, "top_p") != has_sent(1, "effort"));
        upstream_answer(1, 200, OK_OBJECT);
    }
}

TEST(a_model_that_reasons_keeps_its_allowance_where_chat_is_only_preferred) {
    rename_from("gpt-4o");
    options()->capabilities = server_capabilities(server_named("ollama"));
    rig_send("'stop':'x','max_tokens':50");
    assert_true(went_to_chat(0));
    options()->capabilities.quirks |= QUIRK_REASONS;
    rig_send("'stop':'x','max_tokens':50");
    assert_true(has_sent(0, "'max_output_tokens':1050"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(only_an_old_model_that_is_known_to_have_reasoned_goes_on_reasoning),
        WITH_RIG(a_rejected_effort_becomes_the_nearest_and_is_learned),
        WITH_RIG(efforts_that_are_rejected_without_a_list_run_out),
        WITH_RIG(what_one_effort_rejects_is_still_sent_at_another),
        WITH_RIG(unasked_reasoning_is_cancelled_and_resent_with_an_allowance),
        WITH_RIG(a_stream_that_has_had_a_heartbeat_goes_on_under_the_same_id),
        WITH_RIG(an_answer_that_came_whole_despite_reasoning_is_kept),
        WITH_RIG(an_allowance_that_pays_only_for_cut_text_is_left_off),
        WITH_RIG(a_renamed_model_that_only_chat_serves_is_adjusted_there),
        WITH_RIG(the_added_effort_never_fails_a_request_and_two_rejections_teach_that),
        WITH_RIG(a_conflict_between_fields_changes_one_and_teaches_nothing),
        WITH_RIG(a_model_that_reasons_keeps_its_allowance_where_chat_is_only_preferred),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
