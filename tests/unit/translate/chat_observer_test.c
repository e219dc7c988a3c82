#include "unit/test.h"

#include "unit/translate/client.h"
#include "unit/translate/quoted.h"
#include "json/write.h"

/* Checks the summary for the body whole, and cut in many ways. Frees the body. */
static void assert_observed(struct buf *body, const char *expected) {
    for (size_t largest_read = 0; largest_read < 300; largest_read += 1 + largest_read / 4) {
        struct reply_summary summary = client_observe(buf_slice(body), largest_read);
        struct buf text = {0};
        describe_summary(&summary, &text);
        assert_slice(buf_slice(&text), expected);
        buf_free(&text);
    }
    buf_free(body);
}

static void check(const char *quoted, const char *expected) {
    struct buf body = {0};
    add_quoted(&body, "%s", quoted);
    assert_observed(&body, expected);
}

#define TEXT_CHUNK "data: {'choices':[{'delta':{'content':'a'},'finish_reason':null}],'usage':null}"

TEST(an_object_gives_usage_finishes_and_refusals) {
    check("\xef\xbb\xbf {\n 'choices' : [ {'finish_reason' : 'stop', 'index': 1, 'message': "
          "{'refusal': 'No.'}},\n{'index':0,'message':{'refusal':null},'finish_reason':'length'}],"
          "'usage': {'prompt_tokens' : 7 , 'completion_tokens': 5, 'total_tokens': 13,\n"
          "'prompt_tokens_details': {'cached_tokens': 3, 'cache_write_tokens': 2},"
          "'completion_tokens_details': {'reasoning_tokens': 4\n}}}",
          "stop=1 length=1 refusals=1 usage=7,5,13,3,2,4");
}

TEST(a_stream_counts_each_choice_once_and_the_last_usage) {
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    static const char *const lines[] = {
        ": {'usage':{'prompt_tokens':9,'completion_tokens':9}}",
        "",
        TEXT_CHUNK,
        "",
        TEXT_CHUNK,
        "",
        "data: {'choices':[{'delta':{'refusal':'I'},'index':1}]}",
        "",
        "event: message",
        "data:{'choices':[{'index':1,'delta':{'refusal':' cannot'},",
        "data: 'finish_reason':'stop'}],'usage':{'prompt_tokens':1,'completion_tokens':1}}",
        "",
        TEXT_CHUNK,
        "",
        "data: {'choices':[{'index':0,'delta':{},'finish_reason':'tool_calls'}]}",
        "",
        "data: {'choices':[{'index':0,'delta':{},'finish_reason':'tool_calls'}]}",
        "",
        "data: {'choices':[],'usage':{'prompt_tokens':1,'completion_tokens':2}}",
        "",
        "data: [DONE]",
        ""};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        struct buf body = {0};
        for (size_t at = 0; at < COUNT_OF(lines); at++)
            add_quoted(&body, "%s%s", lines[at], ends[end]);
        assert_observed(&body, "stop=1 tool_calls=1 refusals=1 usage=1,2,3,-1,-1,-1");
    }
}

TEST(text_and_nested_members_cannot_pose_as_the_real_ones) {
    static const char *const texts[] = {
        "\"},\"finish_reason\":\"length\"}]",
        "\"}}],\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":9}}",
        "\n\ndata: {\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":9}}\n\n",
        "\\",
        "\\\\\"",
        "usage",
        "}]}"};
    for (size_t at = 0; at < 2 * COUNT_OF(texts); at++) {
        struct buf body = {0};
        add_quoted(&body, "%s{'choices':[{'finish_reason':'stop','message':{",
                   at % 2 ? TEXT_CHUNK "\n\ndata: " : "");
        json_put_text(&body, "content", texts[at / 2]);
        add_quoted(&body, ",'tool_calls':[{'function':{'arguments':{'refusal':'x','finish_reason':"
                          "'length'}}}]}}],'metadata':{'usage':{'prompt_tokens':9,"
                          "'completion_tokens':9}}}\n\n");
        assert_observed(&body, "stop=1 refusals=0");
    }
}

TEST(what_cannot_be_read_is_left_out) {
    check("<html>", "refusals=0");
    check("{'usage':{'prompt_tokens':1,'completion_tokens':2", "refusals=0");
    check("{'usage':{'prompt_tokens':-1,'completion_tokens':2}}", "refusals=0");
    check("{'usage':{'prompt_tokens':1,'completion_tokens':99999999999999999}}", "refusals=0");
    check("{'choices':[{'finish_reason':'error'},{'index':128,'finish_reason':'stop'}]}",
          "refusals=0");
    check("data: {'choices':[{'delta':{'content':'cut\n\n"
          "data: {'choices':[{'finish_reason':'stop'}]}\n\n",
          "stop=1 refusals=0");
}

TEST(output_is_text_reasoning_or_a_call_but_not_a_role) {
    static const char *const deltas[] = {"'content':'a'",
                                         "'refusal':'a'",
                                         "'reasoning_content':'a'",
                                         "'tool_calls':[{'index':0}]",
                                         "'function_call':{'name':'f'}",
                                         "'content':[{'type':'text'}]"};
    for (size_t at = 0; at < COUNT_OF(deltas); at++) {
        struct chat_observer observer = {0};
        struct buf body = {0};
        add_quoted(&body, "data: {'choices':[{'delta':{'role':'assistant','content':'','refusal':"
                          "null,'tool_calls':[]},'content_filter_results':{'content':'a'}}]}\n\n");
        chat_observer_feed(&observer, buf_slice(&body));
        assert_false(observer.has_output);
        buf_clear(&body);
        add_quoted(&body, "data: {'choices':[{'delta':{%s}}]}\n\n", deltas[at]);
        chat_observer_feed(&observer, buf_slice(&body));
        assert_true(observer.has_output);
        buf_free(&body);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_gives_usage_finishes_and_refusals),
        cmocka_unit_test(a_stream_counts_each_choice_once_and_the_last_usage),
        cmocka_unit_test(text_and_nested_members_cannot_pose_as_the_real_ones),
        cmocka_unit_test(what_cannot_be_read_is_left_out),
        cmocka_unit_test(output_is_text_reasoning_or_a_call_but_not_a_role),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
