/* Histories that are too large for tests/cases/messages.json. */
#include "unit/test.h"

#include "unit/translate/quoted.h"

enum { MAX_INSTRUCTIONS_LEN = 1048576, MANY = 50000 };

static struct arena arena;

/* Takes a Chat request, and returns its translation. */
static const json *translated(struct buf *body) {
    struct chat_request request;
    struct translation translation;
    struct buf text = {0};
    translate_body(body, (struct request_options){0}, &request, &translation);
    rope_flatten(&translation.body, &text);
    arena_free(&arena);
    const json *sent = json_parse(&arena, arena_copy(&arena, buf_slice(&text)), NULL);
    buf_free(&text);
    translation_free(&translation);
    chat_request_free(&request);
    return sent;
}

TEST(system_text_that_is_too_long_in_all_stays_in_input) {
    for (int excess = 0; excess < 2; excess++) {
        struct buf body = {0};
        int padding = MAX_INSTRUCTIONS_LEN - (int)strlen("a\n\nb\n\nn: ") + excess;
        add_quoted(&body,
                   "{'model':'m','instructions':'a','messages':[{'role':'system','content':'b'},"
                   "{'role':'system','name':'n','content':[{'type':'text','text':'%*s'}]},"
                   "{'role':'user','content':'q'}]}",
                   padding, "");
        const json *sent = translated(&body);
        assert_int_equal(json_text(&arena, json_get(sent, "instructions")).size,
                         excess ? 1 : MAX_INSTRUCTIONS_LEN);
        assert_int_equal(json_count(json_get(sent, "input")), excess ? 3 : 1);
    }
}

TEST(many_calls_with_one_id_each_get_their_result) {
    struct buf body = {0};
    add_quoted(&body, "{'model':'m','messages':[{'role':'assistant','tool_calls':[");
    for (int at = 0; at < MANY; at++)
        add_quoted(&body, "%s{'id':'a','function':{'name':'%d'}}", at ? "," : "", at);
    add_quoted(&body, "]}");
    for (int at = 0; at < MANY; at++)
        add_quoted(&body, ",{'role':'tool','tool_call_id':'a','content':'%d'}", at);
    add_quoted(&body, "]}");
    const json *call = json_first(json_get(translated(&body), "input"));
    const json *result = call;
    for (int at = 0; at < MANY; at++)
        result = json_next(result);
    for (struct slice previous = S(""); result;
         call = json_next(call), result = json_next(result)) {
        struct slice id = json_escaped(json_get(call, "call_id"));
        assert_true(slice_equal(id, json_escaped(json_get(result, "call_id"))));
        assert_false(slice_equal(id, previous));
        previous = id;
    }
    assert_true(json_is(json_get(call, "output"), "0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(system_text_that_is_too_long_in_all_stays_in_input),
        cmocka_unit_test(many_calls_with_one_id_each_get_their_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
