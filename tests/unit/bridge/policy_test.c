#include "bridge/policy.h"
#include "unit/config_fixture.h"

static struct chat_request request_of(const char *text) {
    struct buf body = {0};
    struct chat_request request;
    buf_add_text(&body, text);
    assert_true(chat_request_parse(&request, &body, &(struct api_error){0}));
    return request;
}

static enum route route_of(double share, const char *text) {
    struct chat_request request = request_of(text);
    struct rule rule = {.pattern = "*", .chat = share};
    enum route route = policy_apply(&(struct config){.rules = {&rule, 1, 1}}, NULL, &request).route;
    chat_request_free(&request);
    return route;
}

static void assert_edits(const struct config *config, const char *text, const char *edited,
                         const char *report) {
    struct chat_request request = request_of(text);
    struct rope body = {0};
    struct buf out = {0};
    policy_apply(config, NULL, &request);
    chat_request_write(&request, &body);
    rope_flatten(&body, &out);
    assert_slice(buf_slice(&out), edited);
    buf_clear(&out);
    changes_write(&request.changes, &out);
    assert_slice(buf_slice(&out), report);
    assert_int_equal(json_int(json_get(request.additions, "x"), 0), config->rules.count ? 7 : 0);
    buf_free(&out);
    rope_free(&body);
    chat_request_free(&request);
}

TEST(a_rule_reports_only_what_it_changed) {
    const struct config *config =
        load_file("[model *]\nrename = b\ndrop = seed, user, n\nadd = {\"x\": 7}");
    assert_edits(config, "{\"model\":\"a\",\"seed\":1,\"user\":null,\"top_p\":0.50}",
                 "{\"model\":\"b\",\"top_p\":0.50}", "seed=dropped, model=renamed");
    assert_edits(config, "{ \"model\": \"b\" }", "{ \"model\": \"b\" }", "");
    assert_edits(load(NO_FLAGS), "{\"seed\": 1}", "{\"seed\": 1}", "");
}

TEST(a_conversation_keeps_its_side_as_it_grows_and_as_the_share_does) {
    struct buf first = {0};
    struct buf later = {0};
    unsigned to_chat[11] = {0};
    for (int id = 0; id < 2000; id++) {
        buf_clear(&first);
        buf_clear(&later);
        buf_printf(&first, "{\"messages\":[{\"role\":\"user\",\"content\":\"caf\xc3\xa9 %d\"}]}",
                   id);
        buf_printf(&later,
                   "{\"messages\":[{\"role\":\"system\",\"content\":\"It is noon\"},"
                   "{\"role\":\"user\",\"content\":[{\"type\":\"image_url\"},{\"text\":"
                   "\"caf\\u00e9 %d\"}]},"
                   "{\"role\":\"user\",\"content\":\"more\"}]}",
                   id);
        enum route before = ROUTE_RESPONSES;
        for (int tenths = 0; tenths <= 10; tenths++) {
            enum route route = route_of(tenths / 10.0, buf_text(&first));
            assert_int_equal(route_of(tenths / 10.0, buf_text(&later)), route);
            assert_false(before == ROUTE_CHAT && route == ROUTE_RESPONSES);
            to_chat[tenths] += route == ROUTE_CHAT;
            before = route;
        }
    }
    assert_int_equal(to_chat[0], 0);
    assert_int_equal(to_chat[10], 2000);
    for (unsigned tenths = 1; tenths < 10; tenths++)
        assert_in_range(to_chat[tenths], tenths * 200 - 70, tenths * 200 + 70);
    buf_free(&first);
    buf_free(&later);
}

TEST(state_kept_by_responses_stays_there) {
    assert_int_equal(route_of(0.999999, "{\"conversation\":null}"), ROUTE_CHAT);
    assert_int_equal(route_of(0.999999, "{\"conversation\":\"c\"}"), ROUTE_RESPONSES);
    assert_int_equal(route_of(0.999999, "{\"previous_response_id\":\"r\"}"), ROUTE_RESPONSES);
    assert_int_equal(route_of(1, "{\"previous_response_id\":\"r\"}"), ROUTE_CHAT);
}

static struct policy policy_for(const struct config *config, const char *model) {
    struct chat_request request = request_of("{}");
    chat_request_set_model(&request, slice_of(model));
    struct policy policy = policy_apply(config, NULL, &request);
    chat_request_free(&request);
    return policy;
}

static const char *credential_of(struct policy to) {
    if (to.credential == CREDENTIAL_HELD)
        return to.key;
    assert_null(to.key);
    return to.credential == CREDENTIAL_CLIENTS ? "client's" : "none";
}

TEST(no_credential_goes_to_the_wrong_place) {
    static const char rules[] =
        "[model home]\nupstream = http://127.0.0.1:9000/other\nforward-client-key = on\n"
        "[model away]\nupstream = http://127.0.0.1:9001\n"
        "[model trusted]\nupstream = http://127.0.0.1:9001\nforward-client-key = on\n"
        "[model keyed]\nupstream = http://127.0.0.1:9002\nupstream-key = own\nforward-client-key = "
        "on\n";
    static const char *const models[] = {"unruled", "home", "away", "trusted", "keyed"};
    static const struct {
        const char *upstream_key;
        const char *client_keys;
        const char *sent[COUNT_OF(models)];
    } cases[] = {
        {"", "", {"client's", "client's", "none", "client's", "own"}},
        {"global", "", {"global", "global", "none", "client's", "own"}},
        {"", "c", {"none", "none", "none", "none", "own"}},
        {"global", "c", {"global", "global", "none", "none", "own"}},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        setenv("C2R_UPSTREAM_KEY", cases[at].upstream_key, true);
        setenv("C2R_CLIENT_KEYS", cases[at].client_keys, true);
        const struct config *config = load_file(rules);
        for (size_t model = 0; model < COUNT_OF(models); model++)
            assert_string_equal(credential_of(policy_for(config, models[model])),
                                cases[at].sent[model]);
    }
}

TEST(each_side_has_its_server_and_only_that_servers_key) {
    static const struct {
        const char *keys;
        const char *old_side;
    } cases[] = {
        {"", "9001 new ollama"},
        {"old-upstream-key = old", "9001 old ollama"},
        {"old-upstream = http://127.0.0.1:9001/other", "9001 new ollama"},
        {"old-upstream = http://127.0.0.1:9000", "9000 client's vllm"},
        {"old-upstream = http://127.0.0.1:9000\nold-upstream-key = old", "9000 old vllm"},
        {"old-upstream = http://127.0.0.1:9002", "9002 none unknown"},
        {"old-upstream = http://127.0.0.1:9002\nforward-client-key = on", "9002 client's unknown"},
    };
    struct buf text = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        buf_set(&text, S("server = vllm\n[model *]\nupstream = http://127.0.0.1:9001\n"
                         "upstream-key = new\nserver = ollama\n"));
        buf_add_text(&text, cases[at].keys);
        const struct config *config = load_file(buf_text(&text));
        for (enum route route = ROUTE_RESPONSES; route <= ROUTE_CHAT; route++) {
            struct chat_request request = request_of("{}");
            struct policy side = policy_apply_to(config, &request, route);
            buf_clear(&text);
            buf_printf(&text, "%s %s %s", strrchr(side.endpoint->origin, ':') + 1,
                       credential_of(side), side.server ? side.server->name : "unknown");
            assert_slice(buf_slice(&text),
                         route == ROUTE_CHAT ? cases[at].old_side : "9001 new ollama");
            chat_request_free(&request);
        }
    }
    buf_free(&text);
}

TEST(an_old_side_is_checked_like_any_upstream) {
    assert_mentions(file_error("[model *]\nold-upstream = http://127.0.0.1:8080"), "proxy itself");
    assert_mentions(file_error("listen = :8080\n[model *]\nold-upstream-key = k"), "client keys");
}

TEST(a_rule_inherits_what_it_does_not_set) {
    const struct config *config =
        load_file("on-loss = refuse\nupstream-stream = always\n"
                  "[model a]\non-loss = default\n"
                  "[model b]\nupstream = http://127.0.0.1:9001\nupstream-stream = never");
    struct policy a = policy_for(config, "a");
    struct policy b = policy_for(config, "b");
    assert_true(a.options.translation.loss == LOSS_DEFAULT &&
                a.options.translation.form == FORM_STREAM);
    assert_true(b.options.translation.loss == LOSS_REFUSE &&
                b.options.translation.form == FORM_OBJECT);
    assert_string_equal(a.endpoint->origin, "http://127.0.0.1:9000");
    assert_string_equal(b.endpoint->origin, "http://127.0.0.1:9001");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_rule_reports_only_what_it_changed),
        IN_SCRATCH(a_conversation_keeps_its_side_as_it_grows_and_as_the_share_does),
        IN_SCRATCH(state_kept_by_responses_stays_there),
        IN_SCRATCH(no_credential_goes_to_the_wrong_place),
        IN_SCRATCH(each_side_has_its_server_and_only_that_servers_key),
        IN_SCRATCH(an_old_side_is_checked_like_any_upstream),
        IN_SCRATCH(a_rule_inherits_what_it_does_not_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
