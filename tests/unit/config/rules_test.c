#include "unit/config_fixture.h"

TEST(the_first_matching_rule_wins) {
    const struct config *config =
        load_file("[model gpt-4]\n[model gpt-[45]*]\n[model *a]\n[model *]");
    const struct rule *rules = config->rules.items;
    assert_ptr_equal(rule_find(config, S("gpt-4")), &rules[0]);
    assert_ptr_equal(rule_find(config, S("gpt-5a")), &rules[1]);
    assert_ptr_equal(rule_find(config, S("meta/llama")), &rules[2]);
    assert_ptr_equal(rule_find(config, S("GPT-4")), &rules[3]);
    assert_ptr_equal(rule_find(config, S("")), &rules[3]);
    assert_ptr_equal(rule_find(config, S("gpt-4\0x")), &rules[1]);
    static char huge[1000000];
    memset(huge, 'a', sizeof huge - 1);
    assert_ptr_equal(rule_find(config, (struct slice){huge, sizeof huge}), &rules[3]);
    assert_null(rule_find(load_file("[model a]"), S("a\0")));
    assert_null(rule_find(load(NO_FLAGS), S("a")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_first_matching_rule_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
