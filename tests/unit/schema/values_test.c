/* Equality and validation. */
#include "unit/test.h"

#include "schema/equal.h"
#include "schema/pattern.h"
#include "schema/validate.h"

static struct arena arena;

/* Reads JSON that is written with single quotes. */
static const json *parse(const char *text) {
    struct slice copy = arena_copy(&arena, slice_of(text));
    for (char *quote; (quote = strchr(copy.data, '\''));)
        *quote = '"';
    const json *value = json_parse(&arena, copy, NULL);
    assert_non_null(value);
    return value;
}

#define assert_same(a, b) assert_true(json_equal(parse(a), parse(b)))
#define assert_different(a, b) assert_false(json_equal(parse(a), parse(b)))

TEST(spelling_and_key_order_do_not_count) {
    assert_same("{'a':1,'b':[true,null]}", "{ 'b': [true, null], '\\u0061': 1.0 }");
    assert_same("[100,0.5,0,-12.5]", "[1E2,50e-2,-0.0e7,-0.125e+2]");
    assert_same("'é/😀'", "'\\u00e9\\/\\ud83d\\ude00'");
    assert_different("9007199254740993", "9007199254740992");
    assert_different("0.1", "0.10000000000000000001");
    assert_different("[1,2]", "[2,1]");
    assert_different("[1,2]", "[12]");
    assert_different("-1", "1");
    assert_different("'a\\u0000b'", "'a\\u0000c'");
    assert_different("{'a':null}", "{}");
    assert_false(json_equal(parse("null"), NULL));
}

/* `problem` is "" for a value that passes. */
static void expect(const char *schema, const char *value, const char *problem) {
    struct buf why = {0};
    bool holds = schema_validate(parse(schema), parse(value), &why);
    assert_string_equal(buf_text(&why), problem);
    assert_int_equal(holds, !*problem);
    buf_free(&why);
}

TEST(checks_each_keyword) {
    expect("{'type':'integer'}", "1.2e1", "");
    expect("{'type':'integer'}", "9007199254740993.5", "$: expected integer, not a number");
    expect("{'type':['string','null']}", "null", "");
    expect("{'enum':['a',1]}", "1.0", "");
    expect("{'enum':['a',1]}", "'1'", "$: not in the enum");
    expect("{'prefixItems':[{'type':'string'}],'items':{'type':'null'}}", "['a',null,'b']",
           "$[2]: expected null, not a string");
    expect("{'prefixItems':[{'type':'string'}]}", "[1]", "$[0]: expected string, not a number");
    expect("{'const':null}", "0", "$: not the constant that the schema names");
    expect("{'required':['a']}", "{'b':1}", "$: lacks \"a\"");
    expect("{'properties':{'a':{}},'additionalProperties':false}", "{'a':1,'b c':2}",
           "$[\"b c\"]: not allowed by the schema");
    expect("{'items':{'minimum':1,'exclusiveMaximum':3}}", "[1,2.9,3]",
           "$[2]: breaks exclusiveMaximum 3");
    expect("{'items':{'maximum':1,'exclusiveMinimum':0}}", "[1,'x',0]",
           "$[2]: breaks exclusiveMinimum 0");
    expect("{'items':{'multipleOf':0.1}}", "[0.3,0,0.35]", "$[2]: breaks multipleOf 0.1");
    expect("{'items':{'maxLength':2}}", "['中\\u6587','abc']", "$[1]: breaks maxLength 2");
    expect("{'minItems':2}", "[1]", "$: breaks minItems 2");
    expect("{'anyOf':[{'type':'null'},{'type':'array'}]}", "1", "$: matches none of anyOf");
    expect("{'items':{'format':'date'}}", "['2024-02-29','2024-13-01']",
           "$[1]: breaks format \"date\"");
    expect("{'items':{'format':'ipv6'}}", "['::1','1.2.3.4']", "$[1]: breaks format \"ipv6\"");
    expect("{'items':{'pattern':'^a'}}", "['ab','ba']", "$[1]: breaks pattern \"^a\"");
}

TEST(follows_references) {
    expect("{'type':'object','properties':{'next':{'$ref':'#'}}}", "{'next':{'next':1}}",
           "$.next.next: expected object, not a number");
    expect("{'$ref':'#/$defs/a~1b%20c','$defs':{'a/b c':{'type':'null'}}}", "1",
           "$: expected null, not a number");
    expect("{'$ref':'#'}", "1", "");
    expect("{'$ref':'#/nowhere'}", "1", "");
}

TEST(shared_alternatives_are_tried_once) {
    struct buf schema = {0};
    buf_add_text(&schema, "{'$ref':'#/$defs/0','$defs':{");
    for (int at = 1; at <= 100; at++)
        buf_printf(&schema, "'%d':{'anyOf':[{'$ref':'#/$defs/%d'},{'$ref':'#/$defs/%d'}]},", at - 1,
                   at, at);
    buf_add_text(&schema, "'100':{'type':'null'}}}");
    expect(buf_text(&schema), "1", "$: matches none of anyOf");
    buf_free(&schema);
}

/* The last element breaks the schema, and passes only if the limit on work is reached before it. */
TEST(long_texts_in_a_schema_count_towards_the_limit_on_work) {
    static const char *const keywords[][2] = {
        {"'$ref':'#/\\n", "'"}, {"'required':['\\n", "']"}, {"'maximum':1", ""}};
    struct buf value = {0};
    buf_add_char(&value, '[');
    for (int at = 0; at < 1000; at++)
        buf_add_text(&value, "0,{},");
    buf_add_text(&value, "null]");
    for (size_t at = 0; at < COUNT_OF(keywords); at++) {
        for (int size = 1; size <= 100000; size += 99999) {
            struct buf schema = {0};
            buf_printf(&schema, "{'items':{'type':['number','object'],'anyOf':[{%s%0*d%s},{}]}}",
                       keywords[at][0], size, 0, keywords[at][1]);
            assert_int_equal(
                schema_validate(parse(buf_text(&schema)), parse(buf_text(&value)), NULL), size > 1);
            buf_free(&schema);
        }
    }
    buf_free(&value);
}

static bool allows(const char *pattern, struct slice text) {
    int64_t steps = 0;
    return pattern_allows(slice_of(pattern), text, &steps);
}

TEST(patterns_follow_ecma_262) {
    static const struct {
        const char *pattern, *good, *bad;
    } cases[] = {
        {"^\\d{3}-\\w+?$", "123-a_Z", "12-a"},
        {"^(?:cat|dog)s?$", "dogs", "cow"},
        {"^[^\\s\\]\\\\]+$", "a-^[", "a]"},
        {"^[a-c.-]{2,}\\.\\$$", "a-..$", "ad.$"},
        {"^(a+)+$", "aaa", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"},
        {"^(a)\\1$", "aa", "ab"},
        {"^(?:(a)|b)\\1$", "b", "a"},
        {"^(a*|b*|.?)+(a*|b*|.?)+(a*|b*|.?)+(a*|b*|.?)+(a*|b*|.?)+(a*|b*|.?)+$", "ab", NULL},
        {"^a$", "a", "a\n"},
        {"^.$", "\v", "\r"},
        {"^[^]$", "\n", ""},
        /* Text that is not ASCII. */
        {"^.{2}$", "中😀", "中文字"},
        {"^[а-я]+$", "привет", "Привет"},
        {"^\\u00e9\\u{1F600}$", "é😀", "e😀"},
        {"^\\d\\w$", "1a", "١é"},
        /* Lookarounds. */
        {"^(?!a)\\p{L}", "é", "a"},
        {"^(?=.*\\d)(?=.*[A-Z]).{4,}$", "abC1", "abc1"},
        {"(?<=\\$)\\d+", "for $12", "for 12"},
        /* What cannot be decided passes. */
        {"((a{200}){200}){200}|b", "b", NULL},
        {"[", "x", NULL},
        {"^a$", "\xed\xa0\x80", NULL},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        if (!allows(cases[at].pattern, slice_of(cases[at].good)) ||
            (cases[at].bad && allows(cases[at].pattern, slice_of(cases[at].bad))))
            fail_msg("wrong answer for %s", cases[at].pattern);
}

/* A megabyte of "a", and then `end`. */
static struct slice long_text(char end) {
    enum { SIZE = 1 << 20 };
    char *text = memset(arena_alloc(&arena, SIZE), 'a', SIZE);
    text[SIZE - 1] = end;
    return (struct slice){text, SIZE};
}

TEST(long_text_is_checked) {
    assert_true(allows("^[a-z]+$", long_text('z')));
    assert_false(allows("^[a-z]+$", long_text('!')));
    assert_true(allows("^(?:a|z)*$", long_text('z')));
    assert_false(allows("^(?:a|z)*$", long_text('!')));
}

TEST(a_catastrophic_pattern_takes_work_in_proportion_to_the_text) {
    static const char *const patterns[] = {"^(a+)+\\1$", "(?=a*!)\\d", "(a|aa)+\\1\\d"};
    struct slice text = slice_skip(long_text('!'), (1 << 20) - 20000);
    for (size_t at = 0; at < COUNT_OF(patterns); at++) {
        int64_t steps = 200 * (int64_t)text.size;
        assert_true(pattern_allows(slice_of(patterns[at]), text, &steps));
        assert_in_range(steps, 0, 150 * text.size);
    }
}

TEST(slow_patterns_stop_no_other_check) {
    struct buf value = {0};
    buf_add_char(&value, '[');
    for (int at = 0; at < 100; at++)
        buf_add_text(&value, "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!',");
    buf_add_text(&value, "1]");
    expect("{'items':{'type':'string','pattern':'^(a+)+\\\\1$'}}", buf_text(&value),
           "$[100]: expected string, not a number");
    buf_free(&value);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_and_key_order_do_not_count),
        cmocka_unit_test(checks_each_keyword),
        cmocka_unit_test(follows_references),
        cmocka_unit_test(shared_alternatives_are_tried_once),
        cmocka_unit_test(long_texts_in_a_schema_count_towards_the_limit_on_work),
        cmocka_unit_test(patterns_follow_ecma_262),
        cmocka_unit_test(long_text_is_checked),
        cmocka_unit_test(a_catastrophic_pattern_takes_work_in_proportion_to_the_text),
        cmocka_unit_test(slow_patterns_stop_no_other_check),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
