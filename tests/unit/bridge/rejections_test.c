/* What the bridge does after a rejection, and what it learns. */
#include "bridge/quirks.h"
#include "unit/bridge/rig.h"

#define UNSUPPORTED(name) ERROR("'message':'Unsupported parameter.','param':'" name "'")
#define ODD ERROR("'message':'Not here.','param':'input[0].content','code':'odd'")
#define BIAS "'logit_bias':{'1':1}"

static void rename_model(void) {
    static const struct rule rule = {.pattern = "old*"};
    rig.params.policy.rule = &rule;
    options()->renamed = true;
    options()->reasoning_allowance = 1000;
}

TEST(an_unknown_rejection_gets_one_try_on_chat_which_is_not_remembered) {
    rig_send("");
    upstream_answer(0, 422, ODD);
    upstream_answer(1, 200, "{}");
    assert_true(went_to_chat(1) && rig.status == 200);
    assert_header("x-chat2responses-cause", "rejected");
    assert_header("x-chat2responses-changes", "messages=chat, route=chat");
    assert_string_equal(rig.outcome.rejection_code, "odd");
    rig_send("");
    assert_false(went_to_chat(0));
}

TEST(if_chat_fails_too_the_first_error_stands) {
    const int statuses[] = {400, 404, 429, 500};
    for (size_t at = 0; at < COUNT_OF(statuses); at++) {
        rig_send("");
        upstream_answer(0, 400, ODD);
        upstream_answer(1, statuses[at], ERROR("'message':'Second.'"));
        assert_true(rig.status == 400 && contains(&rig.body, "'message':'Not here.'"));
        assert_header("x-chat2responses-route", "responses");
    }
}

TEST(policy_length_credentials_and_quota_are_never_tried_again) {
    static const char *const errors[] = {
        ERROR("'code':'content_filter','message':'No temperature'"),
        ERROR("'code':'invalid_prompt'"),
        ERROR("'code':'bio_policy','param':'temperature'"),
        ERROR("'code':'ContentFiltered'"),
        ERROR("'innererror':{'code':'ResponsibleAIPolicyViolation'}"),
        ERROR("'code':400,'type':'exceed_context_size_error'"),
        ERROR("'message':'The maximum context length is 8 tokens'"),
        ERROR("'message':'Your prompt was flagged'"),
        ERROR("'code':'insufficient_quota'"),
        ERROR("'message':'Request blocked by guardrail.'"),
        ERROR("'message':'Input contains unsafe or sensitive content.','code':'1301'"),
        ERROR("'message':'The input token count (9) exceeds the maximum (8).'"),
        ERROR("'message':'The prompt is longer than the maximum model length of 8.'"),
        ERROR("'message':'Insufficient balance'"),
        ERROR("'message':'Invalid API-key provided.'"),
        ERROR("'code':'unauthorized'"),
        ERROR("'code':'model_max_prompt_tokens_exceeded'"),
        ERROR("'message':'Provider returned error','metadata':{'raw':'Input is too long'}"),
        "{'code':'invalid-argument','error':'Incorrect API key provided.'}",
    };
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        rig_send("'temperature':1");
        upstream_answer(0, 400, errors[at]);
        assert_true(rig.status == 400 && rig.sent_count == 1);
    }
}

TEST(chat_is_tried_if_the_error_is_about_the_requests_form_in_any_language) {
    static const char *const errors[] = {
        ERROR("'message':'Invalid schema for function `policy`'"),
        ERROR("'message':'Unknown parameter: moderation','code':'unknown_parameter'"),
        ERROR("'message':'参数“input”无效'"),
        ERROR("'message':'Feld parallel_tool_calls ist ungültig'"),
        ERROR("'message':'Недопустимое значение: input[0].content'"),
        ERROR("'message':'ce modèle ne prend pas en charge /v1/responses'"),
        ERROR("'message':'该渠道不支持Responses接口'"),
        ERROR("'message':'json: cannot unmarshal array into Go struct field Request.tools'"),
        "{'detail':[{'loc':['body','input'],'input':[{'text':'refund policy'}]}]}",
        "{'detail':[{'type':'string_type','loc':['body','input',0]}]}",
    };
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        rig_send("'parallel_tool_calls':true,'tools':[{'type':'function','name':'policy'}]");
        upstream_answer(0, 400, errors[at]);
        if (!went_to_chat(1))
            fail_msg("%s", errors[at]);
    }
}

TEST(any_other_error_is_passed_on) {
    static const char *const errors[] = {
        ERROR("'message':'Invalid input.'"),
        ERROR("'message':'We cannot stream an answer that gives instructions for that.'"),
        ERROR("'message':'No. Responses like this one cannot be given.'"),
        ERROR("'message':'Inhalt abgelehnt','param':'prompt'"),
        ERROR("'message':'Denied','param':'None'"),
        ERROR("'message':'The word `grenade` is not welcome'"),
        ERROR("'message':'Too many input/output tokens; see https://a.example/v1/responses'"),
        ERROR("'message':'Denied: what is the max_output_tokens field for'"),
        ERROR("'message':{'denied':{'role':'user','store':false}}"),
    };
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        rig_start_body(
            "{'model':'m','max_tokens':20,'messages':[{'role':'user','content':'grenade'},"
            "{'role':'user','content':'what is the max_output_tokens field for'}]}");
        rig_turn();
        upstream_answer(0, 400, errors[at]);
        if (rig.status != 400 || rig.sent_count != 1)
            fail_msg("%s", errors[at]);
    }
}

TEST(the_users_text_and_the_models_name_are_no_evidence) {
    rig_start_body(
        "{'model':'policy','messages':[{'role':'user','content':'Is my api key against the "
        "context window policy?'}]}");
    rig_turn();
    upstream_answer(0, 400,
                    ERROR("'message':'Model policy cannot read input[0]: Is my api key "
                          "against the context window policy?'"));
    assert_true(went_to_chat(1));
}

TEST(a_rejected_hint_is_dropped_reported_and_learned) {
    static const struct {
        const char *members;
        const char *error;
        const char *changes;
    } hints[] = {
        {"'metadata':{'a':'b'}", "{'code':'400','error':'Argument not supported: metadata'}",
         "metadata=dropped"},
        {"'reasoning':{'summary':'auto'}", ERROR("'param':'reasoning.summary'"),
         "reasoning.summary=dropped"},
        {"'prompt_cache_retention':'in_memory'",
         ERROR("'message':'This model is compatible only with 24h extended prompt caching'"),
         "prompt_cache_retention=dropped"},
    };
    for (size_t at = 0; at < COUNT_OF(hints); at++) {
        rig_send(hints[at].members);
        upstream_answer(0, 400, hints[at].error);
        upstream_answer(1, 200, OK_OBJECT);
        assert_header("x-chat2responses-changes", hints[at].changes);
        rig_send(hints[at].members);
        upstream_answer(0, 200, OK_OBJECT);
        assert_header("x-chat2responses-changes", hints[at].changes);
    }
}

TEST(a_chat_only_model_refuses_by_name_what_chat_would_ignore) {
    rig_send("");
    upstream_answer(0, 400, ERROR("'code':'unsupported_api_for_model'"));
    upstream_answer(1, 200, "{}");
    rig_send("'previous_response_id':'r'");
    assert_true(rig.status == 400 && rig.sent_count == 0 &&
                contains(&rig.body, "'param':'previous_response_id'"));
}

TEST(a_rate_limit_inside_a_200_gets_a_retry_after) {
    static const char *const delays[][2] = {
        {"12.5s.", "13"}, {"20ms", "1"}, {"1m3s", "63"}, {"a moment", ""}};
    for (size_t at = 0; at < COUNT_OF(delays); at++) {
        struct buf failure = {0};
        buf_printf(&failure,
                   "{'status':'failed','error':{'code':'rate_limit_exceeded','message':'Please try "
                   "again in %s'}}",
                   delays[at][0]);
        rig_send("");
        upstream_answer(0, 200, buf_text(&failure));
        assert_int_equal(rig.status, 429);
        assert_header("retry-after", delays[at][1]);
        buf_free(&failure);
    }
}

TEST(any_call_with_a_final_error_ends_the_request) {
    for (int status = 400; status <= 504; status += 104) {
        rig_send("'n':2");
        upstream_answer(0, 400, ODD);
        upstream_answer(1, status, ERROR("'code':'content_filter'"));
        assert_true(rig.status == status && rig.sent_count == 2);
    }
}

TEST(only_a_400_or_422_is_known_not_to_have_run) {
    const int statuses[] = {401, 403, 404, 408, 409, 413, 429, 500, 502, 503};
    for (size_t at = 0; at < COUNT_OF(statuses); at++) {
        rig_send("'presence_penalty':1");
        upstream_answer(0, statuses[at], UNSUPPORTED("presence_penalty"));
        assert_true(rig.status == statuses[at] && rig.sent_count == 1);
    }
}

TEST(refuse_and_drop_and_the_switch_have_no_last_resort) {
    for (enum loss_policy loss = LOSS_DEFAULT; loss <= LOSS_DROP; loss++) {
        options()->loss = loss;
        options()->may_use_chat = loss != LOSS_DEFAULT;
        rig_send("");
        upstream_answer(0, 400, ODD);
        assert_true(rig.status == 400 && rig.sent_count == 1);
        rig_send(BIAS);
        assert_false(went_to_chat(0));
    }
}

TEST(what_chat_would_ignore_keeps_a_request_away_from_it) {
    static const char *const fields[] = {"'previous_response_id':'r'", "'conversation':'c'",
                                         "'instructions':'i'"};
    for (size_t at = 0; at < COUNT_OF(fields); at++) {
        rig_send(fields[at]);
        upstream_answer(0, 400, ODD);
        assert_true(rig.status == 400 && rig.sent_count == 1);
    }
    rig_send("'tools':[{'type':'apply_patch'}]");
    assert_true(rig.status == 400 && rig.sent_count == 0);
}

TEST(what_cannot_be_translated_takes_chat_and_fails_by_name_if_that_does) {
    rig_send(BIAS ",'seed':1");
    upstream_answer(0, 200, "{}");
    assert_header("x-chat2responses-changes", "logit_bias=chat, route=chat");
    assert_header("x-chat2responses-cause", "untranslatable");
    rig_send(BIAS);
    upstream_answer(0, 404, ERROR("'message':'No such URL'"));
    assert_true(rig.status == 400 && contains(&rig.body, "'param':'logit_bias'"));
    assert_true(contains(&rig.body, "No such URL") && contains(&rig.body, "--on-loss drop"));
    rig_send(BIAS);
    upstream_answer(0, 429, ERROR("'message':'Slow down'"));
    assert_int_equal(rig.status, 429);
}

TEST(a_chat_only_model_is_learned_once_chat_has_answered) {
    static const char *const errors[] = {
        ERROR("'code':'unsupported_api_for_model'"),
        ERROR("'message':'Model not supported with Responses API.'"),
        ERROR("'message':'This model is only supported in v1/chat/completions.'"),
    };
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        quirks_forget(rig.params.shared.quirks);
        for (int status = 500; status >= 200; status -= 300) {
            rig_send("");
            assert_false(went_to_chat(0));
            upstream_answer(0, 400, errors[at]);
            upstream_answer(1, status, "{}");
            assert_int_equal(rig.status, status);
        }
        rig_send("");
        assert_true(went_to_chat(0));
    }
}

static bool sends_penalty(const char *members) {
    rig_send(members);
    return contains(&rig.sent[0].body, "penalty");
}

TEST(a_lesson_needs_a_successful_resend_and_is_for_one_caller_model_and_effort) {
    for (int status = 500; status >= 200; status -= 300) {
        assert_true(sends_penalty("'frequency_penalty':1"));
        upstream_answer(0, 400, ERROR("'message':'Unknown name frequencyPenalty'"));
        upstream_answer(1, status, OK_OBJECT);
    }
    assert_false(sends_penalty("'presence_penalty':1"));
    assert_true(sends_penalty("'presence_penalty':1,'reasoning_effort':'none'"));
    rig_start_body(
        "{'model':'other','presence_penalty':1,'messages':[{'role':'user','content':'a'}]}");
    rig_turn();
    assert_true(contains(&rig.sent[0].body, "penalty"));
    headers_add(&rig.client_headers, S("ChatGPT-Account-Id"), S("another"));
    assert_true(sends_penalty("'presence_penalty':1"));
    headers_remove(&rig.client_headers, "ChatGPT-Account-Id");
    rig.params.caller = S("another");
    assert_true(sends_penalty("'presence_penalty':1"));
    assert_slice(
        buf_slice(&rig.log),
        "learned that m does not take frequency_penalty; does not take presence_penalty\n");
}

TEST(a_lesson_expires) {
    struct quirks *quirks = rig.params.shared.quirks;
    struct capabilities lesson = {.quirks = QUIRK_CHAT_ONLY};
    assert_true(quirks_learn(quirks, 7, 0, 10, lesson));
    assert_false(quirks_learn(quirks, 7, 9, 10, lesson));
    assert_true(quirks_recall(quirks, 7, 9, &lesson));
    assert_false(quirks_recall(quirks, 7, 10, &lesson));
}

TEST(param_outranks_a_message_that_quotes_the_request) {
    rig_send("'presence_penalty':1");
    upstream_answer(0, 400, ERROR("'message':'Bad tool presence_penalty','param':'tools[0]'"));
    assert_true(went_to_chat(1));
}

TEST(without_a_rename_only_chats_default_may_be_dropped) {
    rig_send("'top_p':1.0");
    upstream_answer(0, 400, UNSUPPORTED("top_p"));
    upstream_answer(1, 200, OK_OBJECT);
    assert_header("x-chat2responses-changes", "top_p=dropped");
    rig_send("'top_p':0.5");
    assert_true(contains(&rig.sent[0].body, "top_p"));
    upstream_answer(0, 400, UNSUPPORTED("top_p"));
    assert_true(went_to_chat(1));
}

TEST(a_renamed_model_does_without_each_sampling_field_once) {
    rename_model();
    rig_send("'temperature':0.2,'top_k':5");
    upstream_answer(0, 400, UNSUPPORTED("temperature"));
    upstream_answer(1, 400, "{'detail':'unknown field `top_k` in request body'}");
    upstream_answer(2, 400, UNSUPPORTED("temperature"));
    assert_true(went_to_chat(3) && !contains(&rig.sent[3].body, "temperature"));
    upstream_answer(3, 200, "{}");
    assert_header("x-chat2responses-changes", "temperature=dropped, top_k=dropped, route=chat");
}

TEST(a_field_is_found_however_the_error_wraps_it) {
    static const char *const errors[] = {
        UNSUPPORTED("body.temperature"),
        ERROR("'message':'temperature is not supported','param':'model'"),
        ERROR("'message':'Provider returned error','metadata':{'raw':" UNSUPPORTED(
            "temperature") "}"),
    };
    rename_model();
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        rig_send("'temperature':0.2");
        upstream_answer(0, 400, errors[at]);
        assert_true(rig.sent_count == 2 && !went_to_chat(1));
        assert_false(contains(&rig.sent[1].body, "temperature"));
    }
}

TEST(a_rejected_value_teaches_nothing_of_other_values) {
    rename_model();
    rig_send("'temperature':1.5");
    upstream_answer(0, 400, ERROR("'message':'temperature: range: 0..1'"));
    upstream_answer(1, 200, OK_OBJECT);
    assert_header("x-chat2responses-changes", "temperature=dropped");
    rig_send("'temperature':0");
    assert_true(contains(&rig.sent[0].body, "temperature"));
}

TEST(a_value_out_of_range_is_an_error_even_under_a_rename) {
    rename_model();
    rig_send("'temperature':99");
    upstream_answer(0, 400, ERROR("'param':'temperature','code':'decimal_above_max_value'"));
    assert_true(went_to_chat(1) && contains(&rig.sent[1].body, "'temperature':99"));
}

TEST(an_error_under_a_rename_names_the_rule_and_the_ways_out) {
    rename_model();
    rig_send("'logprobs':true");
    upstream_answer(0, 400, UNSUPPORTED("include"));
    upstream_answer(1, 400, ODD);
    assert_true(rig.status == 400 && contains(&rig.body, "[model old*]"));
    assert_true(contains(&rig.body, "`drop = logprobs`") && contains(&rig.body, "`chat = all`"));
}

TEST(enforcing_a_token_limit_never_fails_a_request) {
    rename_model();
    rig_send("'max_tokens':50");
    assert_true(contains(&rig.sent[0].body, "'max_output_tokens':1050") &&
                contains(&rig.sent[0].body, "'stream':true"));
    upstream_answer(0, 400,
                    ERROR("'message':'Your organization must be verified to stream this model.'"));
    assert_false(contains(&rig.sent[1].body, "stream"));
    upstream_answer(1, 400,
                    ERROR("'message':'The maximum context length is 900, and you asked for 1050'"));
    assert_true(contains(&rig.sent[2].body, "'max_output_tokens':50,"));
    upstream_answer(2, 200, OK_OBJECT);
    assert_int_equal(rig.status, 200);
}

TEST(the_allowance_fits_under_the_models_highest_limit_which_is_learned) {
    rename_model();
    options()->reasoning_allowance = 16384;
    rig_send("'max_tokens':50");
    upstream_answer(0, 400,
                    ERROR("'param':'max_output_tokens','message':'For m-2024-08-06, expected a "
                          "value <= 8192, but got 16434.'"));
    assert_true(contains(&rig.sent[1].body, "'max_output_tokens':8192"));
    upstream_answer(1, 200, OK_OBJECT);
    rig_send("'max_tokens':70");
    assert_true(contains(&rig.sent[0].body, "'max_output_tokens':8192"));
    rig_send("'max_tokens':9000");
    assert_true(contains(&rig.sent[0].body, "'max_output_tokens':9000"));
}

TEST(the_allowance_shrinks_in_steps_for_credit_and_context) {
    rename_model();
    options()->reasoning_allowance = 16384;
    const char *too_long = ERROR("'code':'context_length_exceeded','param':'input'");
    rig_send("'max_tokens':50");
    upstream_answer(0, 402, ERROR("'message':'You requested up to 16434 tokens.'"));
    assert_true(contains(&rig.sent[1].body, "'max_output_tokens':4146"));
    upstream_answer(1, 400, too_long);
    assert_true(contains(&rig.sent[2].body, "'max_output_tokens':1074"));
    upstream_answer(2, 400, too_long);
    upstream_answer(3, 400, too_long);
    assert_true(rig.status == 400 && rig.sent_count == 4);
}

TEST(a_server_without_token_limits_has_the_text_cut_here) {
    rig_send("'max_tokens':1");
    upstream_answer(0, 400, "{'detail':'Unsupported parameter: max_output_tokens'}");
    assert_false(contains(&rig.sent[1].body, "max_output_tokens"));
    upstream_head(1, 200);
    upstream_data(1, DELTA("o") DELTA("k") COMPLETED);
    assert_true(contains(&rig.body, "'content':'o'") && contains(&rig.body, "'length'"));
}

TEST(an_error_that_the_user_has_pasted_into_the_prompt_is_still_evidence) {
    rig_start_body("{'model':'m','messages':[{'role':'user','content':'Why: This model is not "
                   "supported by Responses API.'}]}");
    rig_turn();
    upstream_answer(0, 400, ERROR("'message':'This model is not supported by Responses API.'"));
    assert_true(went_to_chat(1));
}

TEST(an_error_about_one_request_teaches_nothing_of_others) {
    static const char *const errors[] = {
        ERROR("'param':'metadata.a','code':'invalid_type'"),
        ERROR("'message':'`metadata` is only allowed when `store` is enabled'"),
        ERROR("'message':'This model does not support images in the Responses API.'"),
    };
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        rig_send("'metadata':{'a':'b'}");
        assert_true(!went_to_chat(0) && contains(&rig.sent[0].body, "metadata"));
        upstream_answer(0, 400, errors[at]);
        upstream_answer(1, 200, OK_OBJECT);
    }
    rig_send("");
    assert_false(went_to_chat(0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(an_unknown_rejection_gets_one_try_on_chat_which_is_not_remembered),
        WITH_RIG(if_chat_fails_too_the_first_error_stands),
        WITH_RIG(policy_length_credentials_and_quota_are_never_tried_again),
        WITH_RIG(chat_is_tried_if_the_error_is_about_the_requests_form_in_any_language),
        WITH_RIG(any_other_error_is_passed_on),
        WITH_RIG(the_users_text_and_the_models_name_are_no_evidence),
        WITH_RIG(a_rejected_hint_is_dropped_reported_and_learned),
        WITH_RIG(a_chat_only_model_refuses_by_name_what_chat_would_ignore),
        WITH_RIG(a_rate_limit_inside_a_200_gets_a_retry_after),
        WITH_RIG(any_call_with_a_final_error_ends_the_request),
        WITH_RIG(only_a_400_or_422_is_known_not_to_have_run),
        WITH_RIG(refuse_and_drop_and_the_switch_have_no_last_resort),
        WITH_RIG(what_chat_would_ignore_keeps_a_request_away_from_it),
        WITH_RIG(what_cannot_be_translated_takes_chat_and_fails_by_name_if_that_does),
        WITH_RIG(a_chat_only_model_is_learned_once_chat_has_answered),
        WITH_RIG(a_lesson_needs_a_successful_resend_and_is_for_one_caller_model_and_effort),
        WITH_RIG(a_lesson_expires),
        WITH_RIG(param_outranks_a_message_that_quotes_the_request),
        WITH_RIG(without_a_rename_only_chats_default_may_be_dropped),
        WITH_RIG(a_renamed_model_does_without_each_sampling_field_once),
        WITH_RIG(a_field_is_found_however_the_error_wraps_it),
        WITH_RIG(a_rejected_value_teaches_nothing_of_other_values),
        WITH_RIG(a_value_out_of_range_is_an_error_even_under_a_rename),
        WITH_RIG(an_error_under_a_rename_names_the_rule_and_the_ways_out),
        WITH_RIG(enforcing_a_token_limit_never_fails_a_request),
        WITH_RIG(the_allowance_fits_under_the_models_highest_limit_which_is_learned),
        WITH_RIG(the_allowance_shrinks_in_steps_for_credit_and_context),
        WITH_RIG(a_server_without_token_limits_has_the_text_cut_here),
        WITH_RIG(an_error_that_the_user_has_pasted_into_the_prompt_is_still_evidence),
        WITH_RIG(an_error_about_one_request_teaches_nothing_of_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
