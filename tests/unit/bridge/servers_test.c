/* The table of known servers, a case for each row, and finding out which one an upstream is. */
#include "bridge/quirks.h"
#include "unit/bridge/rig.h"

#define SCHEMA "'response_format':{'type':'json_schema','json_schema':{'name':'v','schema':{}}}"
#define VLLM_MODELS "{'data':[{'id':'m','owned_by':'vllm'}]}"

static const struct server_case {
    const char *name;
    const char *url; /* by which it is recognised, if it is */
    const char *request;
    const char *path; /* that the request goes to */
    const char *has;
    const char *lacks;
} cases[] = {
    {"generic", NULL, "'seed':1,'top_p':1", "/responses", "'top_p':1", "seed"},
    {"openai", "https://api.openai.com/v1", SCHEMA, "/responses", "'format'", "response_format"},
    {"azure", "https://x.azure-api.net/openai/v1", "'seed':1", "/responses", "'input'", "seed"},
    {"llama.cpp", NULL, SCHEMA ",'seed':0", "/responses", SCHEMA ",'seed':0", "'format'"},
    {"llama.cpp", NULL, "'logprobs':true,'top_logprobs':2", "/chat/completions", "logprobs",
     "input"},
    {"vllm", NULL, "'stop':['a'],'logit_bias':{'1':2}", "/responses", "'stop':['a'],'logit_bias'",
     "messages"},
    {"ollama", NULL, "'seed':1", "/chat/completions", "'seed':1", "input"},
    {"ollama", NULL, "'response_format':{'type':'json_object'}", "/responses", "json_schema",
     "json_object"},
    {"lm-studio", NULL, SCHEMA, "/chat/completions", SCHEMA, "input"},
    {"groq", "https://api.groq.com/openai/v1", "'presence_penalty':1", "/responses", "'input'",
     "penalty"},
    {"openrouter", "https://openrouter.ai/api/v1",
     "'tools':[{'type':'function','name':'f','cache_control':{'type':'ephemeral'}}]", "/responses",
     "'store':false,'cache_control':{'type':'ephemeral'}", "messages"},
    {"deepseek", "https://api.deepseek.com", "'thinking':{'type':'disabled'}", "/chat/completions",
     "thinking", "input"},
    {"xai", "https://api.x.ai/v1", "'search_parameters':{'mode':'on'}", "/chat/completions",
     "search_parameters", "input"},
    {"copilot", "https://api.githubcopilot.com:8443/v1", "'thinking_budget':1", "/chat/completions",
     "thinking_budget", "input"},
    {"transformers", NULL, "'stop':'a','max_completion_tokens':9", "/chat/completions",
     "'max_tokens':9", "input"},
    {"transformers", NULL, SCHEMA, "/chat/completions", SCHEMA, "input"},
    {"llama.cpp", NULL, "'response_format':{'type':'json_object'}", "/chat/completions",
     "json_object", "input"},
    {"ollama", NULL, "'stop':'a'", "/chat/completions", "'stop'", "input"},
    {"vllm", NULL, "'continue_final_message':true", "/chat/completions", "continue_final", "input"},
    {"vllm", NULL, "'priority':1", "/responses", "'priority':1", "messages"},
    {"llama.cpp", NULL, "'chat_template_kwargs':{'enable_thinking':false}", "/responses",
     "enable_thinking", "messages"},
    {"chatgpt", "https://chatgpt.com/backend-api/codex", "'max_tokens':50", "/responses",
     "'stream':true", "max_output_tokens"},
};

static const struct known_server *server_of(const char *url) {
    struct endpoint endpoint;
    assert_null(endpoint_parse(&endpoint, slice_of(url)));
    return server_at(&endpoint);
}

TEST(each_server_gets_what_it_can_take) {
    for (const struct server_case *each = cases; each < cases + COUNT_OF(cases); each++) {
        const struct known_server *server = server_named(each->name);
        assert_ptr_equal(each->url ? server_of(each->url) : server, server);
        rig.params.policy.server = server;
        rig.params.policy.options.translation.capabilities = server_capabilities(server);
        rig_send(each->request);
        struct transfer *sent = &rig.sent[0];
        if (!slice_ends_with(buf_slice(&sent->url), each->path) ||
            !contains(&sent->body, each->has) || contains(&sent->body, each->lacks))
            fail_msg("%s got %s at %s", each->name, buf_text(&sent->body), buf_text(&sent->url));
    }
}

TEST(each_row_has_a_case_and_names_only_real_fields) {
    for (const struct known_server *server = known_servers;
         server < known_servers + known_server_count; server++) {
        bool has_case = false;
        for (size_t at = 0; at < COUNT_OF(cases); at++)
            has_case |= server_named(cases[at].name) == server;
        assert_true(has_case);
        const char *lists[] = {server->native, server->chat_only, server->dropped};
        for (size_t at = 0; at < COUNT_OF(lists); at++)
            for (struct slice names = slice_of(lists[at]); names.size;)
                assert_true(field_set_of(slice_take_until(&names, ' ')));
    }
}

TEST(a_host_must_be_in_the_domain) {
    assert_null(server_of("https://notopenrouter.ai/v1"));
    assert_null(server_of("https://openrouter.ai.example/v1"));
    assert_null(server_of("http://[::1]:8080/v1"));
}

static void ask_unknown_server(const char *members) {
    rig.params.policy.server = NULL;
    rig_send(members);
    rig_turn();
}

TEST(a_request_that_all_servers_treat_alike_asks_nothing) {
    ask_unknown_server(
        "'temperature':0,'logprobs':false,'presence_penalty':0,'tool_choice':'auto'");
    assert_state(BRIDGE_SENDING);
}

TEST(llama_cpp_is_known_by_its_header_from_the_first_request) {
    ask_unknown_server("'seed':1");
    assert_state(BRIDGE_IDENTIFYING);
    assert_slice(buf_slice(&rig.sent[0].url), "http://127.0.0.1:9/api/version");
    headers_add(&rig.upstream_headers, S("Server"), S("llama.cpp"));
    upstream_answer(0, 404, "");
    assert_true(contains(&rig.sent[1].body, "'seed':1"));
    ask_unknown_server("'seed':1");
    assert_true(contains(&rig.sent[0].body, "'seed':1"));
    quirks_forget(rig.params.shared.quirks);
    ask_unknown_server("'seed':1");
    assert_state(BRIDGE_IDENTIFYING);
}

TEST(a_server_is_identified_strictly_and_for_the_model_asked_for) {
    static const struct {
        const char *version;
        const char *models;
        const char *server;
    } answers[] = {
        {"0.24.0", "{'id':'m:latest','owned_by':'library'}", "ollama"},
        {"0.24.0", "{'id':'m','owned_by':'openai'},{'id':'other:latest'}", NULL},
        {"gateway-4.2", "{'id':'m:latest'}", NULL},
        {"", "{'id':'other','owned_by':'openai'},{'id':'m','owned_by':'vllm'}", "vllm"},
        {"", "{'id':'other','owned_by':'vllm'},{'id':'m','owned_by':'openai'}", NULL},
    };
    struct buf body = {0};
    for (size_t at = 0; at < COUNT_OF(answers); at++) {
        quirks_forget(rig.params.shared.quirks);
        buf_clear(&rig.log);
        ask_unknown_server("'seed':1");
        buf_printf(&body, "{'version':'%s'}", answers[at].version);
        upstream_answer(0, 200, buf_text(&body));
        buf_clear(&body);
        buf_printf(&body, "{'data':[%s]}", answers[at].models);
        upstream_answer(1, 200, buf_text(&body));
        buf_free(&body);
        assert_true(answers[at].server ? contains(&rig.log, answers[at].server) : !rig.log.size);
    }
}

TEST(a_request_that_a_quirk_would_change_has_its_server_identified) {
    static const char *const members[] = {"'max_tokens':3", "'enable_thinking':false",
                                          "'tools':[{'type':'web_search'}]"};
    for (size_t at = 0; at < COUNT_OF(members); at++) {
        ask_unknown_server(members[at]);
        assert_state(BRIDGE_IDENTIFYING);
    }
}

TEST(vllm_is_known_by_its_models_and_only_that_request_has_the_key) {
    headers_add(&rig.client_headers, S("Authorization"), S("Bearer k"));
    ask_unknown_server("'seed':1");
    upstream_answer(0, 404, "{}");
    upstream_answer(1, 200, VLLM_MODELS);
    assert_null(headers_get(&rig.sent[0].headers, "authorization").data);
    assert_slice(headers_get(&rig.sent[1].headers, "authorization"), "Bearer k");
    assert_true(contains(&rig.sent[2].body, "'seed':1"));
}

TEST(an_unknown_server_is_asked_once) {
    ask_unknown_server("'seed':1");
    upstream_answer(0, 200, "{'version':'1','deployment':'another product'}");
    upstream_answer(1, 200, "{'data':[{'owned_by':'me'}]}");
    assert_state(BRIDGE_SENDING);
    rig.params.caller = S("another");
    ask_unknown_server("'seed':1");
    assert_state(BRIDGE_SENDING);
}

TEST(a_bad_key_does_not_hide_the_server_from_other_callers) {
    ask_unknown_server("'seed':1");
    upstream_answer(0, 404, "");
    upstream_answer(1, 401, "");
    ask_unknown_server("'seed':1");
    assert_state(BRIDGE_SENDING);
    rig.params.caller = S("another");
    ask_unknown_server("'seed':1");
    assert_state(BRIDGE_IDENTIFYING);
}

TEST(a_version_without_a_list_of_models_is_not_taken_for_ollama) {
    static const int statuses[] = {401, 404, 503, 200};
    for (size_t at = 0; at < COUNT_OF(statuses); at++) {
        quirks_forget(rig.params.shared.quirks);
        ask_unknown_server("'seed':1");
        upstream_answer(0, 200, "{'version':'4.2.0'}");
        upstream_answer(1, statuses[at], ERROR("'message':'No.'"));
        assert_false(went_to_chat(2) || contains(&rig.log, "ollama"));
    }
}

TEST(a_server_that_was_down_is_asked_again) {
    ask_unknown_server("'seed':1");
    upstream_end(0, &(struct api_error){.status = 502});
    assert_state(BRIDGE_SENDING);
    /* The pause before that grows with the time that the failure took, but is never minutes. */
    int64_t deadline = clock_now() + 60 * SECOND;
    while (bridge_state(rig.bridge) != BRIDGE_IDENTIFYING && clock_now() < deadline)
        ask_unknown_server("'seed':1");
    assert_state(BRIDGE_IDENTIFYING);
}

TEST(one_request_asks_while_others_wait_and_one_takes_over_if_it_leaves) {
    ask_unknown_server("'seed':1");
    struct bridge *first = rig.bridge;
    rig_start_beside("'seed':2");
    rig_turn();
    rig_turn();
    assert_int_equal(rig.sent_count, 1);
    bridge_free(first);
    while (rig.sent_count == 1)
        rig_turn();
    upstream_answer(1, 404, "");
    upstream_answer(2, 200, VLLM_MODELS);
    assert_true(contains(&rig.sent[3].body, "'seed':2"));
}

TEST(azure_gets_a_held_key_in_its_own_header_and_a_token_as_bearer) {
    struct headers sent = {0};
    struct policy policy = {
        .server = server_named("azure"), .credential = CREDENTIAL_HELD, .key = "k"};
    policy_add_headers(&policy, &rig.client_headers, &sent);
    assert_slice(headers_get(&sent, "api-key"), "k");
    assert_null(headers_get(&sent, "authorization").data);
    headers_free(&sent);
    policy.key = "eyJ0.a.b";
    policy_add_headers(&policy, &rig.client_headers, &sent);
    assert_slice(headers_get(&sent, "authorization"), "Bearer eyJ0.a.b");
    assert_null(headers_get(&sent, "api-key").data);
    headers_free(&sent);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(each_server_gets_what_it_can_take),
        WITH_RIG(each_row_has_a_case_and_names_only_real_fields),
        WITH_RIG(a_host_must_be_in_the_domain),
        WITH_RIG(a_request_that_all_servers_treat_alike_asks_nothing),
        WITH_RIG(llama_cpp_is_known_by_its_header_from_the_first_request),
        WITH_RIG(a_server_is_identified_strictly_and_for_the_model_asked_for),
        WITH_RIG(a_request_that_a_quirk_would_change_has_its_server_identified),
        WITH_RIG(vllm_is_known_by_its_models_and_only_that_request_has_the_key),
        WITH_RIG(an_unknown_server_is_asked_once),
        WITH_RIG(a_bad_key_does_not_hide_the_server_from_other_callers),
        WITH_RIG(a_version_without_a_list_of_models_is_not_taken_for_ollama),
        WITH_RIG(a_server_that_was_down_is_asked_again),
        WITH_RIG(one_request_asks_while_others_wait_and_one_takes_over_if_it_leaves),
        WITH_RIG(azure_gets_a_held_key_in_its_own_header_and_a_token_as_bearer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
