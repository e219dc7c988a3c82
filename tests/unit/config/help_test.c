#include "config/text.h"
#include "unit/config_fixture.h"
#include "unit/document.h"

TEST(the_reference_tables_are_current) {
    struct buf table = {0};
    syntax_describe(&serve_syntax, HELP_MARKDOWN, &table);
    assert_documented("docs/configuration.md", "options", buf_slice(&table));
    buf_clear(&table);
    syntax_describe_rules(HELP_MARKDOWN, &table);
    assert_documented("docs/configuration.md", "rules", buf_slice(&table));
    buf_free(&table);
}

TEST(help_has_every_option_within_80_columns) {
    struct buf help = {0};
    syntax_describe(&serve_syntax, HELP_TEXT, &help);
    for (const struct option_spec *option = config_options; option->name; option++)
        assert_mentions(buf_text(&help), option->name);
    assert_mentions(buf_text(&help), "--upstream-key-file FILE");
    assert_mentions(buf_text(&help), "rename = MODEL");
    for (struct slice rest = buf_slice(&help); rest.size;)
        assert_in_range(text_take_line(&rest).size, 0, 80);
    buf_free(&help);
}

TEST(prose_stays_text_in_the_man_page) {
    const struct syntax syntax = {.name = "try",
                                  .arguments = "FILE",
                                  .about = ".jsonl or a\\b\n\n  try --it",
                                  .shared = (const char *const[]){"carry-age", NULL}};
    struct buf page = {0};
    syntax_describe(&syntax, HELP_MAN, &page);
    assert_slice(buf_slice(&page),
                 ".SS chat2responses try [OPTIONS] FILE\n"
                 ".br\n\\&.jsonl or a\\eb\n.PP\n.nf\n  try \\-\\-it\n.fi\n"
                 ".TP\n.B \\-\\-carry\\-age TIME\n"
                 "How long a model's reasoning is kept after its last use (default: 1h)\n");
    buf_free(&page);
}

TEST(the_example_loads_as_shipped_and_with_every_line_in_use) {
    struct buf example = {0};
    struct buf used = {0};
    assert_true(file_read("config/chat2responses.ini", SIZE_MAX, &example));
    for (struct slice rest = buf_slice(&example); rest.size;) {
        struct slice line = text_take_line(&rest);
        slice_take_prefix(&line, ";");
        buf_printf(&used, "%.*s\n", SLICE_ARGS(line));
    }
    assert_int_equal(enter_scratch(NULL), 0);
    assert_int_equal(load_file(buf_text(&example))->rules.count, 0);
    setenv("C2R_UPSTREAM_KEY", "in-place-of-the-file", true);
    setenv("C2R_CLIENT_KEYS", "likewise", true);
    setenv("C2R_CARRY_STORE_PASSWORD", "likewise", true);
    assert_int_equal(load_file(buf_text(&used))->rules.count, 5);
    assert_int_equal(leave_scratch(NULL), 0);
    buf_free(&example);
    buf_free(&used);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_tables_are_current),
        cmocka_unit_test(help_has_every_option_within_80_columns),
        cmocka_unit_test(prose_stays_text_in_the_man_page),
        cmocka_unit_test(the_example_loads_as_shipped_and_with_every_line_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
