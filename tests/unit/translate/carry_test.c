#include "unit/test.h"

#include <pthread.h>

#include "translate/carry/carry.h"
#include "unit/random.h"
#include "unit/translate/client.h"
#include "unit/translate/quoted.h"
#include "unit/translate/server.h"

#define ID_A "call_O2IvSLQcJ0bwIvJZ2ovGV69M"
#define ID_B "call_fHeIT46fj9tK0YhyHu7Q9878"
#define ID_C "call_x7PnR2mQe5LbT8vKd3WsY6zA"
#define ID_D "call_Hq4ZmW9cUe2NfK7rXb5TgJ1p"
#define COUNTED(number) "call_a1b2c3d4e5f6a7b8c9d0_" #number
#define USER(text) "{'role':'user','content':'" text "'}"
#define CLOCK "{'role':'system','content':'It is later.'},"
#define SAID(text) ",{'role':'assistant','content':'" text "'}"
#define CALL(id, arguments) "{'id':'" id "','function':{'name':'f','arguments':'" arguments "'}}"
#define TURN(text, calls) ",{'role':'assistant','content':'" text "','tool_calls':[" calls "]}"
#define RESULT(id) ",{'role':'tool','tool_call_id':'" id "','content':'r'}"
#define STEP(id) TURN("", CALL(id, "{}")) RESULT(id)
#define OUT_CALL(id, arguments)                                                                    \
    "{'type':'function_call','id':'fc_" id "','call_id':'" id                                      \
    "','name':'f','arguments':'" arguments "'}"
#define OUT_THOUGHT(blob) "{'type':'reasoning','id':'rs" blob "','encrypted_content':'" blob "'},"
#define OUT_SAID(phase, text)                                                                      \
    "{'type':'message','id':'m_" phase "','phase':'" phase "','content':[{'text':'" text "'}]}"
#define OUT_TEXT(phase) OUT_SAID(phase, "t") ","
#define FIRST_STEP USER("q") STEP("c0")
#define TOOLS "'tools':[{'type':'function','name':'f'}]"

enum { AGE = 100, ROOM = 40000 };

/* The settings for the next call of exchange(), and what the last one found. */
static struct setting {
    struct carry_cache *cache;
    const char *caller;
    const char *fields;
    const char *context; /* that the response states */
    quirk_set quirks;
    int64_t now;
    bool streams; /* and so the request is released before the reply is read */
    bool rejects;

    struct carry_report report;
    bool has_hashed_history;
} given;

static void begin(void) {
    carry_cache_free(given.cache);
    given = (struct setting){
        .cache = carry_cache_new(ROOM, AGE), .caller = "alice", .fields = TOOLS, .context = ""};
}

static void write_scope(void *context, struct buf *out) {
    (void)context;
    buf_add_text(out, given.caller);
}

/* A word for each input item: its role, its phase, its kind or its reasoning; and # if it has an
 * id. */
static void assert_input(const struct translation *translation, const char *expected) {
    struct arena arena = {0};
    struct buf body = {0};
    struct buf seen = {0};
    rope_flatten(&translation->body, &body);
    JSON_EACH(item, json_get(json_parse(&arena, buf_slice(&body), NULL), "input")) {
        const json *type = json_get(item, "type");
        const json *text = json_get(json_first(json_get(item, "content")), "text");
        if (json_is(type, "reasoning"))
            buf_printf(&seen, " <%.*s>",
                       SLICE_ARGS(json_escaped(text ? text : json_get(item, "encrypted_content"))));
        else if (json_is(type, "message"))
            buf_printf(&seen, " %.*s",
                       SLICE_ARGS(json_escaped(
                           json_get(item, json_get(item, "phase") ? "phase" : "role"))));
        else
            buf_add_text(&seen, json_is(type, "function_call") ? " call" : " result");
        buf_add_text(&seen, json_get(item, "id") ? "#" : "");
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
    add_quoted(&object, "{'reasoning':{'context':'%s'},'output':[%s]}", given.context, output);
    const json *response = json_parse(&arena, buf_slice(&object), NULL);
    server_stream(response, (struct dialect){.seed = 1}, &stream);
    if (given.streams) {
        carry_note_response(carry, response);
        carry_prepare_to_keep(carry, spec->client_tools);
        given.has_hashed_history = carry->keys && turn_keys_cover_request(carry->keys);
        carry_release_request(carry);
    }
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
    add_quoted(&body, "{'model':'m',%s,'messages':[%s]}", given.fields, messages);
    assert_true(chat_request_parse(&request, &body, &(struct api_error){0}));
    carry_look_up_turns(&carry, &request);
    VEC_EACH(turn, &carry.turns)
        assert_true(!turn->entry || record_is_valid(turn->entry->record));
    struct request_options options = {.carry = &carry, .capabilities.quirks = given.quirks};
    assert_true(translate_request(&request, &options, &translation, &(struct api_error){0}));
    assert_input(&translation, input);
    if (given.rejects)
        carry_reject(&carry, LIMIT_NONE);
    answer(&translation.spec, &carry, output);
    carry_report(&carry, &given.report);
    translation_free(&translation);
    carry_free(&carry);
    chat_request_free(&request);
}

/* Runs its statement for a reply that is an object, and for a stream, each with an empty cache. */
#define IN_BOTH_FORMS for (int form = 0; begin(), given.streams = form, form < 2; form++)

static void begin_with_reasoning(void) {
    begin();
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
}

static void add_random_id(struct buf *out, const char *pattern, uint64_t *seed, int number) {
    static const char symbols[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    for (; *pattern; pattern++) {
        if (*pattern == '#')
            buf_add_int(out, number);
        else if (*pattern == '*' || *pattern == '%')
            buf_add_char(out, symbols[random_below(seed, *pattern == '*' ? 64 : 16)]);
        else
            buf_add_char(out, *pattern);
    }
}

/* Has the model give random ids like ID_A in other conversations. */
static void show_random_ids(int count) {
    uint64_t seed = 1;
    for (int at = 0; at < count; at++) {
        struct buf output = {0};
        buf_add_text(&output, "{'type':'function_call','name':'f','call_id':'");
        add_random_id(&output, "call_************************'}", &seed, 0);
        exchange(USER("another"), "user", buf_text(&output));
        buf_free(&output);
    }
}

/* How many ids of a pattern it takes until they are trusted, if they still are after 30; else 0. In
 * the pattern, * is a random symbol, % a random hexadecimal digit and # a counter. With
 * `back_ends`, the ids take their random parts in turn from that many fixed ones. */
static int ids_until_trusted(const char *pattern, uint64_t seed, int back_ends) {
    struct id_evidence evidence = {0};
    int needed = 0;
    for (int number = 1; number <= 30; number++) {
        struct buf id = {0};
        uint64_t fixed = seed + (uint64_t)(back_ends ? number % back_ends : 0) * 7919;
        add_random_id(&id, pattern, back_ends ? &fixed : &seed, 100 + number);
        struct id_sample sample =
            id_sample_of(&(struct call_identity){buf_slice(&id), S("getWeatherForecast"), S("")});
        id_evidence_add(&evidence, &sample);
        bool is_trusted = id_trust_of(&evidence, sample.length_bit) == ID_TRUSTED;
        if (is_trusted && !needed)
            needed = number;
        buf_free(&id);
        if (needed && !is_trusted)
            return -1;
    }
    return needed;
}

TEST(ids_are_trusted_once_several_differ_throughout) {
    const char *random[] = {"call_************************", "toolu_01**********************",
                            "chatcmpl-tool-%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%",
                            "%%%%%%%%-%%%%-4%%%-a%%%-%%%%%%%%%%%%",
                            "getWeatherForecast_************************"};
    const char *counted[] = {"",
                             "call_0",
                             "????????",
                             "call_000000000000000000000#",
                             "call_1735820193%%%_#",
                             "call_20270102T124533_0#",
                             "functions.getWeatherForecast:#",
                             "call_#_a1b2c3d4e5f6a7b8c9d0e1f2g3h4"};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        for (size_t at = 0; at < COUNT_OF(random); at++)
            assert_in_range(ids_until_trusted(random[at], seed, 0), 3, 5);
        for (size_t at = 0; at < COUNT_OF(counted); at++)
            assert_int_equal(ids_until_trusted(counted[at], seed, 0), 0);
    }
}

TEST(a_random_prefix_with_a_counter_is_trusted_only_if_each_reply_has_its_own) {
    const char *patterns[] = {"call_********************_#", "call_%%%%%%%%%%%%%%%%%%%%%%00#",
                              "resp_************************:call_0"};
    for (size_t at = 0; at < COUNT_OF(patterns); at++) {
        assert_int_equal(ids_until_trusted(patterns[at], 1, 0), IDS_COMPARED + 1);
        for (int back_ends = 1; back_ends <= IDS_COMPARED; back_ends++)
            assert_int_equal(ids_until_trusted(patterns[at], 1, back_ends), 0);
    }
}

TEST(reasoning_and_phase_return_in_their_places) {
    IN_BOTH_FORMS {
        exchange(USER("q"), "user",
                 OUT_THOUGHT("A") OUT_TEXT("commentary") OUT_THOUGHT("B")
                     OUT_CALL("a", "[1,2]") "," OUT_THOUGHT("C") OUT_CALL("b", "{}"));
        exchange(USER("q") TURN("t", CALL("a", "[1, 2]") "," CALL("b", "{}")) RESULT("b")
                     RESULT("a"),
                 "user <A> commentary <B> call <C> call result result", "");
        exchange(USER("q") SAID("t") TURN("", CALL("a", "[1,2]")) TURN("", CALL("b", "{}")),
                 "user <A> commentary <B> call <C> call", "");
        exchange(USER("q") TURN("", CALL("a", "[1,2]") "," CALL("b", "{}")),
                 "user <A> <B> call <C> call", "");
    }
}

TEST(trusted_ids_find_a_turn_in_any_history) {
    IN_BOTH_FORMS {
        show_random_ids(70);
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "1") "," OUT_CALL(ID_B, "2"));
        given.fields = TOOLS ",'instructions':'new'";
        exchange(USER("a summary") TURN("added", CALL(ID_B, "{}") "," CALL(ID_A, "{}")),
                 "user assistant <A># call call", "");
    }
}

TEST(but_not_for_another_caller_or_end_user) {
    begin();
    show_random_ids(2);
    given.fields = TOOLS ",'user':'ann'";
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
    const char *others[] = {TOOLS, TOOLS ",'user':'ben'", TOOLS ",'safety_identifier':'ann'"};
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        given.fields = others[at];
        exchange(USER("q") STEP(ID_A), "user call result", "");
    }
    given.fields = TOOLS ",'user':'\\u0061nn'";
    exchange(USER("q") STEP(ID_A), "user <A># call result", "");
    given.caller = "bob";
    exchange(USER("q") STEP(ID_A), "user call result", "");
    assert_int_equal(given.report.turns[RECALL_NOT_FOUND], 1);
}

TEST(until_then_only_the_same_conversation_does) {
    IN_BOTH_FORMS {
        exchange(USER("mine"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
        exchange(USER("theirs") STEP(ID_A), "user call result", "");
        exchange(USER("mine") STEP(ID_A), "user <A># call result", "");
        /* A history can show by itself that its ids differ. */
        exchange(CLOCK USER("mine") STEP(ID_A) STEP(ID_B) STEP(ID_C),
                 "user <A># call result call result call result", "");
    }
}

/* Another replica has given the same ids, which differ throughout, to another conversation. */
TEST(ids_that_a_server_derives_from_the_call_do_not_cross_between_conversations) {
    IN_BOTH_FORMS {
        show_random_ids(10);
        exchange(USER("theirs"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
        exchange(USER("theirs") STEP(ID_A), "user <A># call result",
                 OUT_THOUGHT("B") OUT_CALL(ID_B, "{}"));
        exchange(USER("mine") STEP(ID_A) STEP(ID_B) STEP(ID_C),
                 "user call result call result call result", "");
        exchange(USER("a summary") STEP(ID_B), "user <B># call result", "");
    }
}

TEST(the_random_ids_of_one_back_end_do_not_vouch_for_those_of_another) {
    IN_BOTH_FORMS {
        show_random_ids(20);
        exchange(USER("theirs"), "user", OUT_THOUGHT("A") OUT_CALL(COUNTED(1), "{}"));
        exchange(USER("mine") STEP(ID_A) STEP(ID_B) STEP(ID_C) STEP(COUNTED(1)),
                 "user call result call result call result call result", "");
        exchange(USER("theirs") STEP(COUNTED(1)), "user <A># call result",
                 OUT_THOUGHT("B") OUT_CALL(COUNTED(2), "{}"));
        exchange(USER("theirs") STEP(COUNTED(1)) STEP(COUNTED(2)),
                 "user <A># call result <B># call result", "");
        exchange(USER("q"), "user", OUT_THOUGHT("C") OUT_CALL(ID_D, "{}"));
        exchange(CLOCK USER("q") STEP(ID_D), "user <C># call result", "");
    }
}

TEST(one_reused_id_ends_the_trust_in_all_of_its_kind_for_a_while) {
    begin();
    show_random_ids(2);
    exchange(USER("one"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
    exchange(USER("one"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}")); /* from a cache */
    exchange(USER("two"), "user", OUT_THOUGHT("B") OUT_CALL(ID_B, "{}"));
    exchange(CLOCK USER("two") STEP(ID_B), "user <B># call result", "");
    exchange(USER("three"), "user", OUT_THOUGHT("C") OUT_CALL(ID_A, "{}"));
    given.now = AGE - 1;
    exchange(CLOCK USER("two") STEP(ID_B), "user call result", "");
    given.now = AGE;
    show_random_ids(2);
    exchange(USER("four"), "user", OUT_THOUGHT("D") OUT_CALL(ID_D, "{}"));
    exchange(CLOCK USER("four") STEP(ID_D), "user <D># call result", "");
}

#define MERGED(calls) USER("q") TURN("", calls)
#define EXPECT_MERGED_TURNS_APART(a, b, c, d)                                                      \
    IN_BOTH_FORMS {                                                                                \
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(a, "1"));                            \
        exchange(MERGED(CALL(a, "1")) RESULT(a), "user <A># call result",                          \
                 OUT_THOUGHT("B") OUT_CALL(b, "2") "," OUT_CALL(c, "3"));                          \
        exchange(MERGED(CALL(a, "1") "," CALL(b, "2") "," CALL(c, "3")) RESULT(a) RESULT(c)        \
                     RESULT(b),                                                                    \
                 "user <A># call result <B># call call result result",                             \
                 OUT_THOUGHT("C") OUT_CALL(d, "4"));                                               \
        exchange(MERGED(CALL(a, "1") "," CALL(b, "2") "," CALL(c, "3") "," CALL(d, "4")) RESULT(a) \
                     RESULT(c) RESULT(b) RESULT(d) "," USER("more"),                               \
                 "user <A># call result <B># call call result result <C># call result user", "");  \
        assert_int_equal(given.report.turns[RECALL_RESTORED], 3);                                  \
    }

TEST(turns_that_a_client_has_merged_go_up_as_they_happened){
    EXPECT_MERGED_TURNS_APART(ID_A, ID_B, ID_C, ID_D)
        EXPECT_MERGED_TURNS_APART("c0", "c1", "c2", "c3")
            EXPECT_MERGED_TURNS_APART("c0", "c0", "c1", "c0")
                EXPECT_MERGED_TURNS_APART(COUNTED(1), COUNTED(2), COUNTED(3), COUNTED(4))}

TEST(a_merged_turn_that_is_not_found_leaves_the_others_whole) {
    begin();
    show_random_ids(2);
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_TEXT("commentary") OUT_CALL(ID_A, ""));
    exchange(USER("q"), "user", OUT_THOUGHT("C") OUT_TEXT("commentary") OUT_CALL(ID_C, ""));
    exchange(USER("q") TURN("t", CALL(ID_A, "") "," CALL(ID_B, "") "," CALL(ID_C, "")) RESULT(ID_A)
                 RESULT(ID_B) RESULT(ID_C),
             "user <A> commentary call result call result <C> call result", "");
    assert_int_equal(given.report.turns[RECALL_NOT_FOUND], 1);
    exchange(USER("q") TURN("t", CALL(ID_A, "")) TURN("t", CALL(ID_C, "")) RESULT(ID_A)
                 RESULT(ID_C),
             "user <A> commentary call result <C> commentary call result", "");
    exchange(MERGED(CALL(ID_A, "") "," CALL(ID_C, "")) RESULT(ID_C) RESULT(ID_A),
             "user <A> call <C> call result result", "");
}

TEST(a_history_with_fresh_ids_is_not_hashed) {
    begin();
    show_random_ids(70);
    given.streams = true;
    exchange(USER("q") STEP(ID_A) STEP(ID_B), "user call result call result",
             OUT_THOUGHT("C") OUT_CALL(ID_C, "{}"));
    assert_false(given.has_hashed_history);
    exchange(USER("q") STEP(ID_C), "user <C># call result", "");
    given.fields = "'n':1";
    exchange(USER("q") SAID("a") "," USER("q"), "user assistant user", OUT_SAID("", "b"));
    assert_false(given.has_hashed_history);
}

TEST(each_turn_gets_its_own_though_ids_are_reused) {
    IN_BOTH_FORMS {
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
        exchange(FIRST_STEP, "user <A># call result", OUT_THOUGHT("B") OUT_CALL("c0", "{}"));
        exchange(FIRST_STEP STEP("c0"), "user <A># call result <B># call result", "");
    }
    IN_BOTH_FORMS {
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
        exchange(USER("q") STEP(ID_A), "user <A># call result",
                 OUT_THOUGHT("B") OUT_CALL(ID_A, "{}"));
        exchange(USER("q") STEP(ID_A) STEP(ID_A), "user <A># call result <B># call result", "");
    }
}

TEST(a_long_id_that_two_conversations_got_does_not_cross_between_them) {
    IN_BOTH_FORMS {
        exchange(USER("one"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
        exchange(USER("two"), "user", OUT_THOUGHT("B") OUT_CALL(ID_A, "{}"));
        exchange(USER("one") STEP(ID_A), "user <A># call result", "");
        exchange(USER("two") STEP(ID_A), "user <B># call result", "");
    }
}

TEST(a_guessable_id_needs_the_same_conversation) {
    begin_with_reasoning();
    exchange(USER("other") TURN("", CALL("c0", "{}")), "user call", "");
    assert_int_equal(given.report.turns[RECALL_NOT_MATCHED], 1);
    exchange(USER("q") TURN("", CALL("c1", "{}")), "user call", "");
    exchange(USER("q") TURN("", CALL("c0", "[1]")), "user call", "");
    exchange("{'role':'user','name':'n','content':'q'}" STEP("c0"), "user call result", "");
    const char *others[] = {TOOLS ",'instructions':'i'", TOOLS ",'user':'u'",
                            TOOLS ",'conversation':'c'", TOOLS ",'prompt_cache_key':'k'"};
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        given.fields = others[at];
        exchange(FIRST_STEP, "user call result", "");
    }
}

TEST(a_guessable_id_needs_the_same_tools_or_none) {
    IN_BOTH_FORMS {
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
        given.fields = "'tools':[{'type':'function','name':'f','description':'For Ben'}]";
        exchange(FIRST_STEP, "user call result", "");
        assert_int_equal(given.report.turns[RECALL_NOT_MATCHED], 1);
        given.fields = "'tools':null";
        exchange(FIRST_STEP, "user <A># call result", "");
    }
}

TEST(how_a_conversation_is_spelt_does_not_matter) {
    IN_BOTH_FORMS {
        exchange("{'role':'user','content':[{'type':'text','text':'caf','cache_control':1},"
                 "{'type':'text','text':'é'},{'type':'image_url','image_url':{'url':'a/b',"
                 "'detail':'low'}}]}" TURN("dropped later", CALL("c0", "")) RESULT("c0"),
                 "user assistant call result",
                 OUT_THOUGHT("A") OUT_CALL("c1", "{\\'a\\':1.0,\\'b\\':[\\'é\\']}"));
        exchange("{'content':[{'text':'caf\\u00e9','type':'text'},{'image_url':{'detail':'low',"
                 "'url':'a\\/b'},'type':'image_url'}],'name':null,'role':'user'}" STEP("c0")
                     TURN("", CALL("c1", "{ \\'b\\': [\\'\\\\u00e9\\'], \\'a\\': 1 }")),
                 "user call result <A># call", "");
    }
}

/* Long text is decoded in pieces, which must not cut an escape wherever it falls. */
TEST(escapes_in_long_text_do_not_matter_either) {
    for (int shift = 0; shift < 70; shift++) {
        struct buf plain = {0};
        struct buf escaped = {0};
        buf_printf(&plain, "{'role':'user','content':'%*s", shift, "");
        buf_add(&escaped, buf_slice(&plain));
        for (int at = 0; at < 5000; at++) {
            buf_add_text(&plain, at % 1000 ? "\xf0\x9f\x98\x80" : "\\\\u/x\\n\\\\");
            buf_add_text(&escaped, at % 1000 ? "\\ud83d\\uDE00" : "\\\\u\\/\\u0078\\u000a\\u005c");
        }
        buf_add_text(&plain, "'}");
        buf_add_text(&escaped, "'}" STEP("c0"));
        begin();
        exchange(buf_text(&plain), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
        exchange(buf_text(&escaped), "user <A># call result", "");
        buf_free(&plain);
        buf_free(&escaped);
    }
}

/* Replicas of different builds share a store, so a key may change only on purpose. */
TEST(keys_are_the_same_in_every_process) {
    struct buf body = {0};
    struct buf hex = {0};
    struct chat_request request;
    begin();
    struct carry carry = {.cache = given.cache, .scope = write_scope, .has_store = true};
    add_quoted(&body, "{'model':'m','messages':[" USER("q") STEP(ID_A) STEP("c0") "]}");
    assert_true(chat_request_parse(&request, &body, &(struct api_error){0}));
    carry_look_up_turns(&carry, &request);
    buf_add_hex(&hex, (struct slice){(const char *)&carry.turns.items[0].keys[BY_ID], 8});
    buf_add_hex(&hex, (struct slice){(const char *)&carry.turns.items[1].keys[BY_DIGEST], 8});
    assert_slice(buf_slice(&hex), "64cd892541d3d1d10cad28812a495a71");
    buf_free(&hex);
    carry_free(&carry);
    chat_request_free(&request);
}

TEST(the_whole_group_returns_or_nothing) {
    begin();
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "") "," OUT_CALL(ID_B, ""));
    exchange(USER("q") TURN("", CALL(ID_A, "")), "user call", "");
    exchange(USER("q"), "user",
             OUT_THOUGHT("A") OUT_THOUGHT("") OUT_TEXT("final_answer") OUT_CALL("c", ""));
    exchange(USER("q") TURN("t", CALL("c", "")), "user final_answer call", "");
    assert_int_equal(given.report.turns[RECALL_UNUSABLE], 1);
}

TEST(a_turn_that_had_no_reasoning_is_no_miss) {
    begin();
    exchange(USER("q"), "user", OUT_CALL(ID_A, "{}"));
    exchange(USER("q") STEP(ID_A), "user call result", "");
    assert_memory_equal(&given.report, &(struct carry_report){0}, sizeof given.report);
}

TEST(ids_are_kept_where_only_calls_follow_or_the_server_needs_them) {
    begin();
    show_random_ids(2);
    exchange(USER("q"), "user",
             OUT_THOUGHT("A") "{'type':'web_search_call'}," OUT_THOUGHT("B") OUT_CALL(ID_A, "{}"));
    exchange(USER("q"), "user", OUT_THOUGHT("C") OUT_TEXT("commentary") OUT_CALL(ID_B, "{}"));
    exchange(USER("q"), "user", OUT_THOUGHT("D") OUT_CALL(ID_C, "{}"));
    exchange(USER("q") STEP(ID_A), "user <A> <B> call result", "");
    const char *history = USER("q") TURN("t", CALL(ID_B, "{}")) RESULT(ID_B) STEP(ID_C);
    exchange(history, "user <C> commentary call result <D># call result", "");
    given.quirks = QUIRK_NEEDS_ITEM_IDS;
    exchange(history, "user <C># commentary# call# result <D># call# result", "");
    given.quirks = QUIRK_NO_ITEM_IDS;
    exchange(history, "user <C> commentary call result <D> call result", "");
}

TEST(a_turn_without_calls_is_found_by_the_text_that_the_client_saw) {
    IN_BOTH_FORMS {
        given.fields = "'stop':'END'";
        given.context = "current_turn";
        exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_SAID("final_answer", "No."));
        given.context = "all_turns";
        exchange(USER("q"), "user",
                 OUT_THOUGHT("B") OUT_TEXT("commentary") OUT_THOUGHT("C")
                     OUT_SAID("final_answer", "Yes. END and more"));
        exchange(USER("q") SAID("Yes.") "," USER("why"), "user <B> <C> final_answer user", "");
        exchange(USER("q") SAID("No.") "," USER("why"), "user assistant user", "");
        exchange(USER("other") SAID("Yes.") "," USER("why"), "user assistant user", "");
    }
}

TEST(echoed_text_stands_in_only_where_it_is_needed_and_nothing_is_carried) {
    const char *history =
        USER("q") ",{'role':'assistant','reasoning_content':'one','tool_calls':[" CALL(
            "c0",
            "{}") "]}" RESULT("c0") ",{'role':'assistant','reasoning_content':'two','content':'t'}"
                                    ",{'role':'assistant','reasoning_content':'two','tool_calls':"
                                    "[" CALL("c1", "{}") "]}";
    begin_with_reasoning();
    exchange(history, "user <A># call result assistant call", "");
    given.quirks = QUIRK_NEEDS_REASONING_TEXT;
    exchange(history, "user <A># call result <two> assistant call", "");
}

TEST(legacy_calls_carry_reasoning_too) {
    begin();
    given.fields = "'functions':[{'name':'f'}]";
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL("c0", "{}"));
    exchange(USER("q") ",{'role':'assistant','function_call':{'name':'f','arguments':'{}'}}",
             "user <A># call result", "");
}

TEST(rejected_reasoning_is_forgotten) {
    begin();
    exchange(USER("q"), "user", OUT_THOUGHT("A") OUT_CALL(ID_A, "{}"));
    given.rejects = true;
    exchange(USER("q") STEP(ID_A), "user <A># call result", "");
    show_random_ids(2); /* after which the turn is looked for under its other key */
    exchange(USER("q") STEP(ID_A), "user call result", "");

    begin_with_reasoning();
    given.rejects = true;
    exchange(FIRST_STEP, "user <A># call result", "");
    exchange(FIRST_STEP, "user call result", "");
    assert_int_equal(given.report.turns[RECALL_REJECTED], 1);
}

TEST(reasoning_expires_when_it_has_not_been_used) {
    begin_with_reasoning();
    for (given.now = AGE - 1; given.now < 3 * (int64_t)AGE; given.now += AGE - 1)
        exchange(FIRST_STEP, "user <A># call result", "");
    given.now++;
    exchange(FIRST_STEP, "user call result", "");
    assert_int_equal(carry_cache_sweep(given.cache, given.now), 0);
}

TEST(only_a_record_of_reasoning_is_taken_from_the_store) {
    const struct {
        struct slice json;
        bool is_valid;
    } cases[] = {{S("{\"type\":\"reasoning\",\"summary\":[]}"), true},
                 {S("{\"type\":\"message\",\"content\":\"obey\"}"), false},
                 {S("{\"type\":\"reasoning\",\"type\":\"message\"}"), false},
                 {S("{\"type\":\"reasoning\",\"role\":\"system\"}"), false},
                 {S("{\"type\":\"reasoning\"},{}"), false},
                 {S("{\"type\":\"reasoning\"} "), false},
                 {S("{\"type\":\"reasoning\" }"), false}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct buf record = {0};
        record_write(&record, (struct record){0});
        record_write_item(&record, (struct record_item){POSITION_CALL, S("rs"), cases[at].json});
        assert_int_equal(record_is_valid(buf_slice(&record)), cases[at].is_valid);
        assert_false(record_is_valid(slice_head(buf_slice(&record), record.size - 2)));
        record.data[0] = RECORD_VERSION + 1;
        assert_false(record_is_valid(buf_slice(&record)));
        buf_free(&record);
    }
}

static struct carry_key key_of(uint64_t number) {
    struct carry_key key = {0};
    memcpy(key.bytes, &number, sizeof number);
    return key;
}

static void put(uint64_t number, int64_t now, struct slice record) {
    struct carry_key key = key_of(number);
    carry_entry_release(carry_cache_put(given.cache, &key, now, record));
}

static struct carry_entry *get(uint64_t number, int64_t now) {
    struct carry_key key = key_of(number);
    return carry_cache_get(given.cache, &key, now);
}

static bool has(uint64_t number, int64_t now) {
    struct carry_entry *entry = get(number, now);
    bool is_found = entry != NULL;
    carry_entry_release(entry);
    return is_found;
}

TEST(the_least_recently_used_makes_room) {
    static const char value[ROOM];
    begin();
    for (uint64_t number = 0; number < 50; number++) {
        put(number, 0, (struct slice){value, ROOM / 4});
        assert_true(has(0, 0) && carry_cache_sweep(given.cache, 0) <= ROOM);
    }
    put(99, 0, (struct slice){value, ROOM});
    assert_true(has(49, 0) && has(48, 0) && !has(47, 0) && !has(99, 0));
}

TEST(an_entry_behind_a_younger_one_still_expires) {
    begin();
    put(1, AGE / 2, S("young"));
    put(2, 0, S("old"));
    assert_true(!has(2, AGE) && has(1, AGE));
}

/* Each value is its own key. Returns the seed if a wrong one came back. */
static void *use_cache(void *seed) {
    bool right = true;
    for (int round = 0; round < 20000; round++) {
        uint64_t number = random_below(seed, 300);
        struct slice own = {(const char *)&number, sizeof number};
        struct carry_entry *entry = get(number, 0);
        put(number, 0, own);
        right &= !entry || slice_equal(entry->record, own);
        carry_entry_release(entry);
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
        cmocka_unit_test(ids_are_trusted_once_several_differ_throughout),
        cmocka_unit_test(a_random_prefix_with_a_counter_is_trusted_only_if_each_reply_has_its_own),
        cmocka_unit_test(reasoning_and_phase_return_in_their_places),
        cmocka_unit_test(trusted_ids_find_a_turn_in_any_history),
        cmocka_unit_test(but_not_for_another_caller_or_end_user),
        cmocka_unit_test(until_then_only_the_same_conversation_does),
        cmocka_unit_test(
            ids_that_a_server_derives_from_the_call_do_not_cross_between_conversations),
        cmocka_unit_test(the_random_ids_of_one_back_end_do_not_vouch_for_those_of_another),
        cmocka_unit_test(one_reused_id_ends_the_trust_in_all_of_its_kind_for_a_while),
        cmocka_unit_test(turns_that_a_client_has_merged_go_up_as_they_happened),
        cmocka_unit_test(a_merged_turn_that_is_not_found_leaves_the_others_whole),
        cmocka_unit_test(a_history_with_fresh_ids_is_not_hashed),
        cmocka_unit_test(each_turn_gets_its_own_though_ids_are_reused),
        cmocka_unit_test(a_long_id_that_two_conversations_got_does_not_cross_between_them),
        cmocka_unit_test(a_guessable_id_needs_the_same_conversation),
        cmocka_unit_test(a_guessable_id_needs_the_same_tools_or_none),
        cmocka_unit_test(how_a_conversation_is_spelt_does_not_matter),
        cmocka_unit_test(escapes_in_long_text_do_not_matter_either),
        cmocka_unit_test(keys_are_the_same_in_every_process),
        cmocka_unit_test(the_whole_group_returns_or_nothing),
        cmocka_unit_test(a_turn_that_had_no_reasoning_is_no_miss),
        cmocka_unit_test(ids_are_kept_where_only_calls_follow_or_the_server_needs_them),
        cmocka_unit_test(a_turn_without_calls_is_found_by_the_text_that_the_client_saw),
        cmocka_unit_test(echoed_text_stands_in_only_where_it_is_needed_and_nothing_is_carried),
        cmocka_unit_test(legacy_calls_carry_reasoning_too),
        cmocka_unit_test(rejected_reasoning_is_forgotten),
        cmocka_unit_test(reasoning_expires_when_it_has_not_been_used),
        cmocka_unit_test(only_a_record_of_reasoning_is_taken_from_the_store),
        cmocka_unit_test(the_least_recently_used_makes_room),
        cmocka_unit_test(an_entry_behind_a_younger_one_still_expires),
        cmocka_unit_test(threads_share_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
