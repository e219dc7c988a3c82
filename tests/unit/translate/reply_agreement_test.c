/* Replies whose answer depends on whether the client streams: deltas that the final output
 * contradicts, and token limits that only the usage can settle. */
#include "unit/test.h"

#include "unit/translate/client.h"
#include "unit/translate/quoted.h"

#define EVENT(type, members) "data: {'type':'response." type "'," members "}\n\n"
#define TEXT(text) EVENT("output_text.delta", "'output_index':0,'delta':'" text "'")
#define NUMBERED(number, text)                                                                     \
    EVENT("output_text.delta", "'sequence_number':" #number ",'delta':'" text "'")
#define ARGUMENTS(text) EVENT("function_call_arguments.delta", "'delta':'" text "'")
#define MESSAGE(text) "{'type':'message','content':[{'type':'output_text','text':'" text "'}]}"
#define CALL(name, text)                                                                           \
    "{'type':'function_call','call_id':'c','name':'" name "','arguments':'" text "'}"
#define ADDED(item) EVENT("output_item.added", "'output_index':0,'item':" item)
#define DONE(item) EVENT("output_item.done", "'output_index':0,'item':" item)
#define FINAL(items) EVENT("completed", "'response':{'output':[" items "]}")
#define USAGE(output, reasoning)                                                                   \
    "'usage':{'input_tokens':1,'output_tokens':" #output                                           \
    ",'output_tokens_details':{'reasoning_tokens':" #reasoning "}}"
#define FINAL_WITH(items, usage) EVENT("completed", "'response':{'output':[" items "]," usage "}")

static const char FAILS[] = "'code':'upstream_inconsistent'";

/* `expected` is a part of the assembled answer. */
static void assert_gets(struct reply_spec spec, bool stream, const char *upstream,
                        const char *expected) {
    struct buf body = {0};
    struct buf part = {0};
    struct buf output = {0};
    struct buf answer = {0};
    add_quoted(&body, "%s", upstream);
    add_quoted(&part, "%s", expected);
    spec.stream = stream;
    client_receive(&spec, (struct delivery){.bodies = &(struct slice){body.data, body.size}},
                   &output);
    assert_null(client_assemble(&spec, buf_slice(&output), &answer));
    if (!strstr(buf_text(&answer), buf_text(&part)))
        fail_msg("stream=%d: no %s in %s after\n%s", stream, part.data, answer.data, upstream);
    buf_free(&body);
    buf_free(&part);
    buf_free(&output);
    buf_free(&answer);
}

/* A streaming client gets the same as a plain one if `streamed` is NULL. */
static void check_with(struct reply_spec spec, const char *upstream, const char *plain,
                       const char *streamed) {
    assert_gets(spec, false, upstream, plain);
    assert_gets(spec, true, upstream, streamed ? streamed : plain);
}

static void check(const char *upstream, const char *plain, const char *streamed) {
    check_with((struct reply_spec){0}, upstream, plain, streamed);
}

TEST(wrong_deltas_give_the_final_text_or_an_error) {
    check(TEXT("Do") TEXT(" delete it.") FINAL(MESSAGE("Do not delete it.")),
          "'content':'Do not delete it.'", FAILS);
    check(TEXT("Pay 900 to the usual account") FINAL(MESSAGE("Pay 100 to the usual account")),
          "'content':'Pay 100 to the usual account'", FAILS);
    check(TEXT("1") TEXT("0") TEXT("0") FINAL(MESSAGE("10")), "'content':'10'", FAILS);
    check(TEXT("now") TEXT("here") FINAL(MESSAGE("now here")), "'content':'now here'", FAILS);
    check(ADDED(CALL("f", "")) ARGUMENTS("[1") ARGUMENTS("]") FINAL(CALL("f", "[1000]")),
          "'arguments':'[1000]'", FAILS);
    check(ADDED(CALL("f", "")) FINAL(CALL("g", "[]")), "'name':'g'", FAILS);
    check(TEXT("Sure") FINAL("{'type':'message','content':[{'type':'refusal','refusal':'No'}]}"),
          "[{'refusal':'No',", FAILS);
}

TEST(the_latest_whole_text_counts) {
    check(TEXT("a") DONE(MESSAGE("a")) FINAL(MESSAGE("b")), "'content':'b'", FAILS);
    check(TEXT("a") DONE(MESSAGE("b")) FINAL(MESSAGE("a")), "'content':'a'", NULL);
    check(ADDED(CALL("f", "")) ARGUMENTS("1") DONE(CALL("f", "2")) FINAL(CALL("f", "1")),
          "'arguments':'1'", FAILS);
    check(TEXT("a") DONE(MESSAGE("b")) FINAL(""), "'content':'b'", FAILS);
    check(TEXT("a") DONE(MESSAGE("ab")) TEXT("b") FINAL(""), "'content':'ab'", FAILS);
    check(TEXT("a") EVENT("output_text.done", "'output_index':0,'text':'b'") FINAL(""), FAILS,
          NULL);
}

TEST(text_that_a_content_filter_withdraws_ends_in_its_finish_reason) {
    check(TEXT("a")
              EVENT("incomplete", "'response':{'incomplete_details':{'reason':'content_filter'"
                                  "},'output':[" MESSAGE("Sorry") "]}"),
          "'content':'Sorry','finish_reason':'content_filter'",
          "'content':'a','finish_reason':'content_filter'");
}

TEST(a_blank_whole_text_contradicts_nothing) {
    check(TEXT("a") DONE(MESSAGE("")) FINAL(MESSAGE("")), "'content':'a'", NULL);
    check(TEXT("a") FINAL(MESSAGE("") "," MESSAGE("a")), "'content':'a'", NULL);
    check(TEXT("a") FINAL("{'type':'reasoning'}"), "'content':'a'", NULL);
    check(ADDED(CALL("f", "")) ARGUMENTS("[]") FINAL(CALL("f", "")), "'arguments':'[]'", NULL);
    check(ADDED(MESSAGE("")) EVENT("output_text.delta", "'output_index':1,'delta':'a'")
              FINAL(MESSAGE("a")),
          "'content':'a'", NULL);
}

TEST(messages_must_be_the_same_ones_in_the_same_order) {
#define TEXT_OF(id, text) EVENT("output_text.delta", "'item_id':'" id "','delta':'" text "'")
#define MESSAGE_OF(id, text) "{'id':'" id "','type':'message','content':[{'text':'" text "'}]}"
    check(TEXT_OF("x", "a") TEXT_OF("y", "b") FINAL(MESSAGE_OF("y", "b")), "'content':'b'", FAILS);
    check(TEXT_OF("y", "b") FINAL(MESSAGE_OF("x", "a") "," MESSAGE_OF("y", "b")),
          "'content':'a\\n\\nb'", FAILS);
    check(TEXT_OF("x", "a") TEXT_OF("y", "c") FINAL(MESSAGE_OF("x", "ab") "," MESSAGE_OF("y", "c")),
          "'content':'ab\\n\\nc'", FAILS);
}

TEST(white_space_that_means_nothing_fails_no_stream) {
    check(TEXT("\\n\\n") TEXT("a b ") FINAL(MESSAGE("a b")), "'content':'a b'",
          "'content':'\\n\\na b '");
    check(ADDED(CALL("f", "")) ARGUMENTS("[1,2]") FINAL(CALL("f", "[1, 2]")), "'[1, 2]'",
          "'[1,2]'");
    check(ADDED(CALL("f", "")) ARGUMENTS("[\\'ab\\']") FINAL(CALL("f", "[\\'a b\\']")), "a b",
          FAILS);
}

TEST(text_in_an_added_event_comes_once) {
    check(ADDED(MESSAGE("Hel")) TEXT("lo") FINAL(""), "'content':'Hello'", NULL);
    check(ADDED(MESSAGE("Hello")) FINAL(""), "'content':'Hello'", NULL);
    check(ADDED(MESSAGE("Hello")) TEXT("He") TEXT("llo") FINAL(MESSAGE("Hello")),
          "'content':'Hello'", NULL);
    check(ADDED(MESSAGE("Hel")) DONE(MESSAGE("Hello")) FINAL(""), "'content':'Hello'", NULL);
    check(EVENT("content_part.added", "'output_index':0,'part':{'type':'output_text','text':'Hel'}")
              TEXT("lo") FINAL(MESSAGE("Hello")),
          "'content':'Hello'", NULL);
    check(ADDED(CALL("f", "[1")) ARGUMENTS(",2]") FINAL(CALL("f", "[1,2]")), "'[1,2]'", NULL);
    check(ADDED(CALL("f", "{}")) ARGUMENTS("{\\'a\\'") ARGUMENTS(":1}") FINAL(""),
          "'arguments':'{\\'a\\':1}'", NULL);
}

TEST(an_answer_that_is_cut_is_checked_up_to_the_cut) {
    struct reply_spec spec = {.stops = &S("."), .stop_count = 1};
    check_with(spec, NUMBERED(1, "Do") NUMBERED(3, " it.") FINAL(MESSAGE("Do not it. Bye")),
               "'content':'Do not it','finish_reason':'stop'", FAILS);
    check_with(spec, NUMBERED(1, "Do") NUMBERED(3, " it.") TEXT("?") FINAL(MESSAGE("Do it. Bye")),
               "'content':'Do it','finish_reason':'stop'", NULL);
    assert_gets(spec, false, TEXT("a.") DONE(MESSAGE("b.")), FAILS);
}

TEST(a_cut_stream_that_awaits_usage_still_ends_in_the_error) {
    struct reply_spec spec = {
        .stream = true, .include_usage = true, .stops = &S("."), .stop_count = 1};
    struct reply *reply = reply_new(&spec, &(struct reply_options){0});
    struct buf body = {0};
    add_quoted(&body, TEXT("a.") EVENT("output_text.done", "'output_index':0,'text':'b.'"));
    reply_feed(reply, 0, buf_slice(&body));
    reply_give_up_usage(reply);
    assert_int_equal(reply_state(reply), REPLY_FAILED);
    assert_false(slice_contains(buf_slice(reply_output(reply)), "[DONE]"));
    buf_free(&body);
    reply_free(reply);
}

static void check_limit(int64_t limit, const char *upstream, const char *plain,
                        const char *streamed) {
    check_with((struct reply_spec){.token_limit = limit}, upstream, plain, streamed);
}

#define OBJECT(items, usage) "{'output':[" items "]," usage "}"
#define CUT(text) "'content':'" text "','finish_reason':'length'"
#define UNCUT(text) "'content':'" text "','finish_reason':'stop'"

TEST(whole_text_is_cut_by_its_words_and_never_by_the_usage) {
    check_limit(2, OBJECT(MESSAGE(" la la la la"), USAGE(324, 320)), CUT(" la la"), NULL);
    check_limit(4, OBJECT(MESSAGE(" la la la la"), USAGE(324, 320)), UNCUT(" la la la la"), NULL);
    check_limit(2, OBJECT(MESSAGE("日本語です"), USAGE(4, 0)), UNCUT("日本語です"), NULL);
    check_limit(2, DONE(MESSAGE("a-b-c-d-")) FINAL_WITH("", USAGE(600, 0)), UNCUT("a-b-c-d-"),
                NULL);
    check_limit(2, TEXT("1 2 3 4 ") FINAL_WITH("", USAGE(8, 0)), CUT("1 2"), NULL);
}

TEST(tokens_that_are_not_the_answers_do_not_cut_it) {
    check_limit(1, OBJECT(MESSAGE("Positive"), USAGE(5, 0)), UNCUT("Positive"), NULL);
    check_limit(5, OBJECT(MESSAGE("1.25"), USAGE(9, 0)), UNCUT("1.25"), NULL);
    check_limit(2,
                OBJECT("{'type':'reasoning','content':[{'text':'1+1+1+1+1+1+'}]}," MESSAGE("1+1+"),
                       "'usage':{'input_tokens':1,'output_tokens':8}"),
                "'content':'1+1+'", NULL);
    check_limit(2,
                OBJECT("{'type':'reasoning'}," MESSAGE("1+1+"),
                       "'usage':{'input_tokens':1,'output_tokens':99}"),
                UNCUT("1+1+"), NULL);
}

TEST(without_usage_a_word_counts_as_a_token) {
    check_limit(3, "{'output':[" MESSAGE("one two three four") "]}", CUT("one two three"), NULL);
    check_limit(3, TEXT("aa bb") TEXT(" cc dd") TEXT(" ee ff"), CUT("aa bb cc"), NULL);
}

TEST(a_plain_client_is_spared_a_cut_that_the_usage_disproves) {
    check_limit(2, TEXT("a") TEXT("b") TEXT("c") FINAL_WITH(MESSAGE("abc"), USAGE(1, 0)),
                UNCUT("abc"), CUT("ab"));
}

TEST(an_answer_that_replaces_a_cut_one_is_checked_against_the_format) {
    struct reply_spec spec = {.json_format = true, .enforces_format = true, .token_limit = 2};
    const char *ignored = "'code':'response_format_ignored'";
    assert_gets(spec, false, TEXT("[") TEXT("1") TEXT("]") FINAL_WITH(MESSAGE("[1]"), USAGE(2, 0)),
                UNCUT("[1]"));
    assert_gets(spec, false, TEXT("[") TEXT("1") TEXT(")") FINAL_WITH(MESSAGE("[1)"), USAGE(2, 0)),
                ignored);
    assert_gets(spec, false, TEXT("[") TEXT("1") TEXT("]") FINAL(MESSAGE("Sure")), ignored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_deltas_give_the_final_text_or_an_error),
        cmocka_unit_test(the_latest_whole_text_counts),
        cmocka_unit_test(text_that_a_content_filter_withdraws_ends_in_its_finish_reason),
        cmocka_unit_test(a_blank_whole_text_contradicts_nothing),
        cmocka_unit_test(messages_must_be_the_same_ones_in_the_same_order),
        cmocka_unit_test(white_space_that_means_nothing_fails_no_stream),
        cmocka_unit_test(text_in_an_added_event_comes_once),
        cmocka_unit_test(an_answer_that_is_cut_is_checked_up_to_the_cut),
        cmocka_unit_test(a_cut_stream_that_awaits_usage_still_ends_in_the_error),
        cmocka_unit_test(whole_text_is_cut_by_its_words_and_never_by_the_usage),
        cmocka_unit_test(tokens_that_are_not_the_answers_do_not_cut_it),
        cmocka_unit_test(without_usage_a_word_counts_as_a_token),
        cmocka_unit_test(a_plain_client_is_spared_a_cut_that_the_usage_disproves),
        cmocka_unit_test(an_answer_that_replaces_a_cut_one_is_checked_against_the_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
