#include "unit/test.h"

#include <pthread.h>

#include "translate/carry/carry.h"
#include "unit/random.h"
#include "unit/translate/client.h"
#include "unit/translate/quoted.h"
#include "unit/translate/server.h"

#define USER(text) "{'role':'user','content':'" text "'}"
#define CALL(id, arguments) "{'id':'" id "','function':{'name':'f','arguments':'" arguments "'}}"
#define TURN(text, calls) ",{'role':'assistant','content':'" text "','tool_calls':[" calls "]}"
#define RESULT(id) ",{'role':'tool','tool_call_id':'" id "','content':'r'}"
#define OUT_CALL(id, arguments)                                                                    \
    "{'type':'function_call','call_id':'" id "','name':'f','arguments':'" arguments "'}"
#define OUT_THOUGHT(blob) "{'type':'reasoning','id':'rs','encrypted_content':'" blob "'},"
#define OUT_TEXT(phase) "{'type':'message','phase':'" phase "','content':[{'text':'t'}]},"
#define FIRST_STEP USER("q") TURN("", CALL("c0", "{}")) RESULT("c0")

enum { AGE = 100, ROOM = 10000 };

/* The settings for the next call of exchange(). */
static struct setting {
    struct carry_cache *cache;
    const char *caller;
    const char *tools;
    int64_t now;
    bool streams;
    bool rejects;
} given;

static void begin(void) {
    carry_cache_free(given.cache);
    given = (struct setting){.cache = carry_cache_new(ROOM, AGE),
                             .caller = "alice",
                             .tools = "'tools':[{'type':'function','name':'f'}]"};
}

static void write_scope(void *context, struct buf *out) {
    (void)context;
    buf_add_text(out, given.caller);
}

/* A word for each input item: its role or the start of its type, and its phase or its reasoning. */
static void assert_input(const struct translation *translation, const char *expected) {
    struct arena arena = {0};
    struct buf body = {0};
    struct buf seen = {0};
    rope_flatten(&translation->body, &body);
    JSON_EACH(item, json_get(json_parse(&arena, buf_slice(&body), NULL), "input")) {
        const json *type = json_get(item, "type");
        assert_null(json_get(item, "id"));
        if (json_is(type, "reasoning"))
            buf_printf(&seen, " <%.*s>",
                       SLICE_ARGS(json_escaped(json_get(item, "encrypted_content"))));
        else if (json_is(type, "message"))
            buf_printf(&seen, " %.*s",
                       SLICE_ARGS(json_escaped(
                           json_get(item, json_get(item, "phase") ? "phase" : "role"))));
        else
            buf_add_text(&seen, json_is(type, "function_call") ? " call" : " result");
    }
    assert_slice(slice_trim(buf_slice(&seen)), expected);
    arena_free(&arena);
    buf_free(&body);
    buf_free(&seen);
}

static void answer(const struct reply_spec *spec, struct carry *carry, const char *output) {
    struct arena arena = {0};
    struct buf object = {0};
    struct buf stream = {0};
    add_quoted(&object, "{'output':[%s]}", output);
    server_stream(json_parse(&arena, buf_slice(&object), NULL), (struct dialect){.seed = 1},
                  &stream);
    struct slice body = buf_slice(given.streams ? &stream : &object);
    struct buf sent = {0};
    assert_int_equal(
        client_receive(spec, (struct delivery){.bodies = &body, .options.carry = carry}, &sent),
        200);
    arena_free(&arena);
    buf_free(&object);
    buf_free(&stream);
    buf_free(&sent);
}

/* Sends `messages`, checks the input that goes up, and has the model answer with `output`. */
static void exchange(const char *messages, const char *input, const char *output) {
    struct carry carry = {.cache = given.cache, .now = given.now, .scope = write_scope};
    struct buf body = {0};
    struct chat_request request;
    struct translation translation;
    add_quoted(&body, "{'model':'m',%s,'messages':[%s]}", given.tools, messages);
    assert_true(chat_request_parse(&request, &body, &(struct api_error){0}));
    carry_look_up(&carry, chat_request_get(&request, "messages"));
    assert_true(translate_request(&request, &(struct request_options){.carry = &carry},
                                  &translation, &(struct api_error){0}));
    assert_input(&translation, input);
    if (given.rejects)
        carry_forget_recalled(&carry);
    carry_seal(&carry);
    chat_request_free(&request);
    answer(&translation.spec, &carry, output);
    translation_free(&translation);
    carry_free(&carry);
}

static void begin_with_reasoning(void) {
    begin();
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
}

TEST(reasoning_and_phase_return_in_their_places) {
    for (int streams = 0; streams < 2; streams++) {
        begin();
        given.streams = streams;
        exchange(USER("q"), "user",
                 OUT_THOUGHT("A") OUT_TEXT("commentary") OUT_THOUGHT("B")
                     OUT_CALL("a", "[1,2]") "," OUT_THOUGHT("C") OUT_CALL("b", "{}"));
        exchange(USER("q") TURN("t", CALL("a", "[1, 2]") "," CALL("b", "{}")) RESULT("b")
                     RESULT("a"),
                 "user <A> commentary <B> call <C> call result result", "");
    }
}

TEST(each_turn_gets_its_own_though_ids_are_reused) {
    begin_with_reasoning();
    exchange(FIRST_STEP, "user <A> call result", OUT_THOUGHT("B") OUT_CALL("c0", "{}"));
    exchange(FIRST_STEP TURN("", CALL("c0", "{}")) RESULT("c0"),
             "user <A> call result <B> call result", "");
}

TEST(another_caller_conversation_or_call_gets_nothing) {
    begin_with_reasoning();
    exchange(USER("other") TURN("", CALL("c0", "{}")), "user call", "");
    exchange(USER("q") TURN("", CALL("c1", "{}")), "user call", "");
    exchange(USER("q") TURN("", CALL("c0", "[]")), "user call", "");
    given.caller = "bob";
    exchange(FIRST_STEP, "user call result", "");
}

TEST(a_moved_cache_marker_is_the_same_conversation) {
    begin();
    exchange("{'role':'user','content':[{'type':'text','text':'q','cache_control':1}]}", "user",
             OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
    exchange(FIRST_STEP, "user <A> call result", "");
}

TEST(the_whole_group_returns_or_nothing) {
    begin();
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("a", "") "," OUT_CALL("b", ""));
    exchange(USER("q") TURN("", CALL("a", "")), "user call", "");
    exchange(USER("q"), "user",
             OUT_THOUGHT("A") OUT_THOUGHT("") OUT_TEXT("final_answer") OUT_CALL("c", ""));
    exchange(USER("q") TURN("t", CALL("c", "")), "user final_answer call", "");
}

TEST(legacy_calls_carry_reasoning_too) {
    begin();
    given.tools = "'functions':[{'name':'f'}]";
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
    exchange(USER("q") ",{'role':'assistant','function_call':{'name':'f','arguments':'{}'}}",
             "user <A> call result", "");
}

TEST(rejected_reasoning_is_forgotten) {
    begin_with_reasoning();
    given.rejects = true;
    exchange(FIRST_STEP, "user <A> call result", "");
    exchange(FIRST_STEP, "user call result", "");
}

TEST(reasoning_expires_when_it_has_not_been_used) {
    begin_with_reasoning();
    for (given.now = AGE - 1; given.now < 3 * (int64_t)AGE; given.now += AGE - 1)
        exchange(FIRST_STEP, "user <A> call result", "");
    given.now++;
    exchange(FIRST_STEP, "user call result", "");
    assert_int_equal(carry_cache_sweep(given.cache, given.now), 0);
}

static bool has(uint64_t calls, int64_t now) {
    struct buf value = {0};
    bool found = carry_cache_get(given.cache, &(struct carry_key){.calls = calls}, now, &value);
    buf_free(&value);
    return found;
}

TEST(the_least_recently_used_makes_room) {
    static const char value[ROOM];
    begin();
    for (uint64_t calls = 0; calls < 50; calls++) {
        carry_cache_put(given.cache, &(struct carry_key){.calls = calls}, 0,
                        (struct slice){value, ROOM / 4});
        assert_true(has(0, 0) && carry_cache_sweep(given.cache, 0) <= ROOM);
    }
    carry_cache_put(given.cache, &(struct carry_key){.calls = 99}, 0, (struct slice){value, ROOM});
    assert_true(has(49, 0) && has(48, 0) && !has(47, 0) && !has(99, 0));
}

TEST(an_entry_behind_a_younger_one_still_expires) {
    begin();
    carry_cache_put(given.cache, &(struct carry_key){.calls = 1}, AGE / 2, S("young"));
    carry_cache_put(given.cache, &(struct carry_key){.calls = 2}, 0, S("old"));
    assert_true(!has(2, AGE) && has(1, AGE));
}

/* Each value is its own key. Returns the seed if a wrong one came back. */
static void *use_cache(void *seed) {
    bool right = true;
    for (int round = 0; round < 20000; round++) {
        struct carry_key key = {.calls = random_below(seed, 300)};
        struct slice own = {(const char *)&key, sizeof key};
        struct buf value = {0};
        if (carry_cache_may_have(given.cache, key.calls) &&
            carry_cache_get(given.cache, &key, 0, &value))
            right &= slice_equal(buf_slice(&value), own);
        if (round % 7)
            carry_cache_put(given.cache, &key, 0, own);
        else
            carry_cache_remove(given.cache, &key);
        buf_free(&value);
    }
    return right ? NULL : seed;
}

TEST(threads_share_the_cache) {
    pthread_t threads[4];
    uint64_t seeds[COUNT_OF(threads)] = {1, 2, 3, 4};
    begin();
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        pthread_create(&threads[at], NULL, use_cache, &seeds[at]);
    for (size_t at = 0; at < COUNT_OF(threads); at++) {
        void *wrong = NULL;
        pthread_join(threads[at], &wrong);
        assert_null(wrong);
    }
    assert_in_range(carry_cache_sweep(given.cache, 0), 1, ROOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasoning_and_phase_return_in_their_places),
        cmocka_unit_test(each_turn_gets_its_own_though_ids_are_reused),
        cmocka_unit_test(another_caller_conversation_or_call_gets_nothing),
        cmocka_unit_test(a_moved_cache_marker_is_the_same_conversation),
        cmocka_unit_test(the_whole_group_returns_or_nothing),
        cmocka_unit_test(legacy_calls_carry_reasoning_too),
        cmocka_unit_test(rejected_reasoning_is_forgotten),
        cmocka_unit_test(reasoning_expires_when_it_has_not_been_used),
        cmocka_unit_test(the_least_recently_used_makes_room),
        cmocka_unit_test(an_entry_behind_a_younger_one_still_expires),
        cmocka_unit_test(threads_share_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
