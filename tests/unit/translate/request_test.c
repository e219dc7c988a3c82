#include "unit/test.h"

#include "base/file.h"
#include "base/utf8.h"
#include "translate/request/fields.h"
#include "unit/translate/quoted.h"

enum { MANY = 20000 };

static struct buf body;
static struct chat_request request;
static struct translation translation;

static void clean_up(void) {
    translation_free(&translation);
    chat_request_free(&request);
}

static void assert_written(const char *expected) {
    struct rope rope = {0};
    chat_request_write(&request, &rope);
    assert_slice(buf_slice(&rope.own), expected);
    rope_free(&rope);
}

static void assert_rejected(const char *cause) {
    struct api_error error = {0};
    assert_false(chat_request_parse(&request, &body, &error) &&
                 translate_request(&request, &(struct request_options){0}, &translation, &error));
    assert_true(error.status == 400 && slice_contains(buf_slice(&error.message), cause));
    api_error_free(&error);
    clean_up();
}

TEST(the_chat_endpoint_gets_the_original_bytes_until_they_are_edited) {
    add_quoted(&body, UTF8_BOM "{ 'model': 'a', 'seed': 1.0, 'n': 2 }");
    assert_true(chat_request_parse(&request, &body, &(struct api_error){0}));
    chat_request_add(&request, S("{\"store\":true}"));
    assert_false(chat_request_remove(&request, S("stop")));
    assert_written("{ \"model\": \"a\", \"seed\": 1.0, \"n\": 2 }");
    assert_true(chat_request_remove(&request, S("seed")));
    chat_request_set_model(&request, S("b\""));
    chat_request_set(&request, S("{\"top_p\":0.10}"));
    assert_slice(chat_request_model(&request), "b\"");
    assert_null(chat_request_get(&request, "seed"));
    assert_written("{\"model\":\"b\\\"\",\"n\":2,\"top_p\":0.10}");
    clean_up();
}

TEST(limits_and_encodings_are_named) {
    buf_set(&body, S("\xff\xfe{\0}\0"));
    assert_rejected("UTF-16");
    add_quoted(&body, "{'stop':'%0*d'}", MAX_STOP_LEN + 1, 0);
    assert_rejected("longer than");
    for (int at = 0; at < 300; at++)
        add_quoted(&body, "%c'%d':0", at ? ',' : '{', at);
    add_quoted(&body, "}");
    assert_rejected("fields");
}

TEST(the_values_in_a_computer_calls_arguments_are_limited) {
    add_quoted(&body, "{'model':'m','tools':[{'type':'computer'}],'messages':[{'role':'assistant',"
                      "'tool_calls':[{'id':'c','function':{'name':'computer',"
                      "'arguments':'{\\'path\\':[0");
    for (int at = 0; at < MANY; at++)
        add_quoted(&body, ",0");
    add_quoted(&body, "]}'}}]}]}");
    assert_rejected("computer call's arguments");
}

TEST(a_long_text_is_borrowed_and_not_copied) {
    add_quoted(&body, "{'model':'m','messages':[{'role':'user','content':'%0*d'}]}", MANY, 0);
    translate_body(&body, (struct request_options){0}, &request, &translation);
    assert_true(rope_size(&translation.body) > MANY && translation.body.own.size < 200);
    translation_drop_body(&translation);
    assert_int_equal(rope_size(&translation.body), 0);
    clean_up();
}

TEST(thousands_of_messages_and_tools_are_translated_with_a_short_report) {
    add_quoted(&body, "{'model':'m','tools':[");
    for (int at = 0; at < MANY; at++)
        add_quoted(&body, "{'type':'custom','name':'t%d'},", at);
    add_quoted(&body, "{'type':'web_search'}],'messages':[");
    for (int at = 0; at < MANY; at++)
        add_quoted(&body, "%s{'role':'user','content':'','key%d':1}", at ? "," : "", at);
    add_quoted(&body, "]}");
    translate_body(&body, (struct request_options){0}, &request, &translation);
    assert_int_equal(translation.item_origins.count, MANY);
    assert_non_null(map_find(translation.spec.custom_tools, 0, S("t777")));
    changes merged = {0};
    changes_merge(&merged, &translation.changes);
    assert_in_range(merged.count, 10, 50);
    assert_string_equal(VEC_LAST(&merged)->field, "other");
    changes_free(&merged);
    clean_up();
}

TEST(the_compatibility_page_agrees_with_the_field_table) {
    struct buf page = {0};
    struct buf row = {0};
    assert_true(file_read("docs/compatibility.md", SIZE_MAX, &page));
    size_t rows = 0;
    for (struct slice rest = buf_slice(&page); rest.size;) {
        struct slice line = slice_take_until(&rest, '\n');
        for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
            buf_clear(&row);
            buf_printf(&row, "` | %s |", fate_name(fate));
            rows += slice_contains(line, buf_text(&row));
        }
    }
    for (const struct field_mapping *mapping = field_mappings;
         mapping < field_mappings + field_mapping_count; mapping++) {
        buf_clear(&row);
        buf_printf(&row, "\n| `%s` | %s | ", mapping->chat.data, fate_name(mapping->fate));
        if (mapping->responses)
            buf_printf(&row, "`%s` |", mapping->responses);
        if (!slice_contains(buf_slice(&page), buf_text(&row)))
            fail_msg("docs/compatibility.md lacks the row%s", row.data);
    }
    assert_int_equal(rows, field_mapping_count);
    buf_free(&page);
    buf_free(&row);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chat_endpoint_gets_the_original_bytes_until_they_are_edited),
        cmocka_unit_test(limits_and_encodings_are_named),
        cmocka_unit_test(the_values_in_a_computer_calls_arguments_are_limited),
        cmocka_unit_test(a_long_text_is_borrowed_and_not_copied),
        cmocka_unit_test(thousands_of_messages_and_tools_are_translated_with_a_short_report),
        cmocka_unit_test(the_compatibility_page_agrees_with_the_field_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
