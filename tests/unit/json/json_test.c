#include "unit/test.h"

#include <math.h>

#include "base/utf8.h"
#include "unit/random.h"
#include "json/api_error.h"
#include "json/scan.h"
#include "json/write.h"

static struct arena arena;
static struct buf text;
static struct buf out;

/* The first VALID_PIECES may stand in a string. */
static const char *const pieces[] = {"a",
                                     "0123456789abcdef",
                                     " ",
                                     "\x7f",
                                     "é",
                                     "€",
                                     "😀",
                                     "\xed\x9f\xbf",
                                     "\xf4\x8f\xbf\xbf",
                                     "\xe0\xa0\x80",
                                     "\\\\",
                                     "\\\"",
                                     "\\n",
                                     "\\/",
                                     "\\b",
                                     "\\f",
                                     "\\u0000",
                                     "\\ud83d",
                                     "\\uDE00",
                                     "\\u00e9",
                                     "\"",
                                     "\\",
                                     "\\u",
                                     "\\u12g",
                                     "\\x",
                                     "\n",
                                     "\x1f",
                                     "\x80",
                                     "\xc1\xbf",
                                     "\xc3",
                                     "\xe2\x82",
                                     "\xe0\x9f\xbf",
                                     "\xed\xa0\x80",
                                     "\xf0\x8f\xbf\xbf",
                                     "\xf4\x90\x80\x80",
                                     "\xf5\x80\x80\x80",
                                     "\xf0\x9f\x98",
                                     "\xff"};
enum { VALID_PIECES = 20 };

static const json *parse(const char *source) {
    return json_parse(&arena, slice_of(source), NULL);
}

/* Parses `text` as an element, and checks that each way of copying gives it back. */
static const json *assert_survives(void) {
    buf_clear(&out);
    buf_printf(&out, " [ %s ,\n{ } ]", buf_text(&text));
    const json *list = json_parse(&arena, arena_copy(&arena, buf_slice(&out)), NULL);
    assert_slice(json_raw(json_first(list)), text.data);
    buf_clear(&out);
    json_put_compact(&out, NULL, list);
    struct slice inner = buf_slice(&out);
    assert_true(slice_take_prefix(&inner, "[") && slice_take_suffix(&inner, ",{}]"));
    assert_slice(inner, text.data);
    return json_first(list);
}

TEST(any_number_survives_unchanged) {
    const char *const wholes[] = {"0",
                                  "-0",
                                  "1",
                                  "9007199254740991",
                                  "9007199254740993",
                                  "1000000000000000",
                                  "-123456789012345678901234567890"};
    const char *const fractions[] = {"", ".0", ".30000000000000004", ".100"};
    const char *const exponents[] = {"", "e400", "E-400", "e+01"};
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        buf_set(&text, slice_of(RANDOM_OF(&seed, wholes)));
        buf_add_text(&text, RANDOM_OF(&seed, fractions));
        buf_add_text(&text, RANDOM_OF(&seed, exponents));
        assert_true(json_number(assert_survives(), NAN) == strtod(text.data, NULL));
    }
}

TEST(any_string_survives_copying_and_decoding) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        buf_set(&text, S("\""));
        random_add_pieces(&seed, pieces, VALID_PIECES, 60, &text);
        buf_add_char(&text, '"');
        struct slice decoded = json_text(&arena, assert_survives());
        buf_clear(&out);
        json_put_string(&out, NULL, decoded);
        assert_true(slice_equal(json_text(&arena, parse(buf_text(&out))), decoded));
    }
}

TEST(the_scanners_agree_at_every_alignment) {
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        buf_clear(&text);
        random_add_pieces(&seed, pieces, VALID_PIECES, 30, &text);
        random_add_pieces(&seed, pieces, COUNT_OF(pieces), 2, &text);
        buf_add_text(&text, round % 8 ? "\"" : "");
        random_add_pieces(&seed, pieces, COUNT_OF(pieces), (size_t)round % 20, &text);
        for (size_t shift = 1; shift <= 66; shift++) {
            char *start = memset(alloc_resize(NULL, shift + text.size), 'x', shift);
            const char *end = mempcpy(start + shift, buf_text(&text), text.size);
            struct string_scan fast = scan_string(start, end);
            struct string_scan plain = scan_string_portable(start, end);
            if (fast.stop != plain.stop || fast.fault != plain.fault ||
                fast.escapes != plain.escapes)
                fail_msg("round %d, shift %zu: %s", round, shift, text.data);
            free(start);
        }
    }
}

TEST(every_invalid_piece_of_a_string_is_rejected) {
    for (size_t at = VALID_PIECES; at < COUNT_OF(pieces); at++) {
        buf_clear(&text);
        buf_printf(&text, "\"%s\"", pieces[at]);
        assert_null(parse(buf_text(&text)));
    }
}

TEST(escapes_are_decoded) {
    const json *value = parse("\"\\u0000\\ud83d\\ude00\\ud83d\\u0041\\/\\t\"");
    assert_true(slice_equal(json_text(&arena, value), S("\0😀\xed\xa0\xbd\x41/\t")));
    assert_true(json_is(parse("\"\\u0061b\""), "ab"));
    assert_false(json_is(parse("\"a\\u0000\""), "a") || json_is(parse("1"), "1"));
}

TEST(what_is_not_json_is_rejected_with_cause_and_offset) {
    static const struct {
        const char *text;
        const char *cause;
        size_t offset;
    } bad[] = {
        {" ", "empty", 1},
        {"[01]", "number", 1},
        {"1.", "number", 0},
        {"-.5", "number", 0},
        {"1e+", "number", 0},
        {"+1", "character", 0},
        {"{} x", "character", 3},
        {"{} {}", "punctuation", 3},
        {"[nul]", "character", 1},
        {"[[1]", "end", 4},
        {"1]", "bracket", 1},
        {"[1,,2]", "comma", 3},
        {"[1,]", "punctuation", 1},
        {"[1, 2 3]", "punctuation", 6},
        {"[1}", "punctuation", 1},
        {"{\"a\"}", "punctuation", 1},
        {"[\"a\":1]", "punctuation", 2},
        {"{\"a\":\"b\":1}", "colon", 5},
        {"\"a", "unterminated", 2},
        {"\"\\uZZZZ\"", "escape", 1},
        {"\"a\xff\"", "UTF-8", 2},
        {"\"\t\"", "control", 1},
        {"[" UTF8_BOM "]", "character", 1},
    };
    for (size_t at = 0; at < COUNT_OF(bad); at++) {
        struct json_error error;
        assert_null(json_parse(&arena, slice_of(bad[at].text), &error));
        if (!strstr(error.cause, bad[at].cause) || error.offset != bad[at].offset)
            fail_msg("%s: %s at %zu", bad[at].text, error.cause, error.offset);
    }
    assert_null(json_parse(&arena, S("{}\0"), NULL));
}

TEST(depth_and_count_are_limited) {
    char nested[2 * JSON_MAX_DEPTH + 2];
    memset(nested, ']', sizeof nested);
    memset(nested, '[', sizeof nested / 2);
    assert_null(json_parse(&arena, (struct slice){nested, sizeof nested}, NULL));
    assert_non_null(json_parse(&arena, (struct slice){nested + 1, sizeof nested - 2}, NULL));
    assert_non_null(json_parse_within(&arena, S("[0,{\"a\":0}]"), 4, NULL));
    assert_null(json_parse_within(&arena, S("[0,{\"a\":0}]"), 3, NULL));
}

TEST(memory_is_claimed_only_for_values_that_are_there) {
    enum { VALUES = 20000, HELD = 1000 };
    struct budget budget = {.limit = 1 << 20, .grain = 1};
    struct claim claim = {.budget = &budget};
    struct json_error error;
    claim_set(&claim, HELD);
    buf_clear(&out);
    buf_printf(&out, "[\"%0*d\"]", 100 * VALUES, 0);
    assert_non_null(json_parse_claiming(&arena, buf_slice(&out), VALUES, &claim, NULL));
    assert_int_equal(budget.used, HELD);

    buf_set(&out, S("["));
    for (int at = 1; at < VALUES; at++)
        json_put_int(&out, NULL, 0);
    json_close_array(&out);
    assert_null(json_parse_claiming(&arena, buf_slice(&out), VALUES, &claim, &error));
    assert_string_equal(error.cause, JSON_OVER_BUDGET);

    budget.limit = SIZE_MAX;
    claim_set(&claim, HELD);
    assert_non_null(json_parse_claiming(&arena, buf_slice(&out), VALUES, &claim, NULL));
    assert_in_range(budget.used, 100 * VALUES, 128 * VALUES);
    assert_null(json_parse_claiming(&arena, buf_slice(&out), VALUES - 1, &claim, &error));
    assert_string_equal(error.cause, JSON_TOO_MANY_VALUES);
}

TEST(values_are_counted_without_parsing) {
    assert_int_equal(json_estimate_values(S("{\"a,[\":[1,[],{},\"\\\",{\"],\"b\":null}")), 7);
    assert_int_equal(json_estimate_values(S("[1,\"cut, short")), 3);
}

TEST(keys_match_exactly_and_duplicates_stay_visible) {
    const json *object =
        parse(UTF8_BOM "{\"model\\u0000x\":1,\"MODEL\":2,\"mod\\u0065l\":3,\"model\":4,\"\":5}");
    assert_int_equal(json_int(json_get(object, "model"), 0), 3);
    assert_int_equal(json_int(json_member(object, S("model\0x")), 0), 1);
    assert_int_equal(json_int(json_get(object, ""), 0), 5);
    assert_int_equal(json_count(object), 5);
    assert_null(json_get(parse("[1]"), ""));
}

TEST(whole_numbers_do_not_saturate_or_round) {
    assert_true(json_int(parse("9223372036854775807"), 0) == INT64_MAX);
    assert_true(json_int(parse("-9007199254740993"), 0) == -9007199254740993);
    assert_int_equal(json_int(parse("1.2e1"), 0), 12);
    JSON_EACH(value, parse("[9223372036854775808,1e400,1.5,\"1\",null]"))
        assert_int_equal(json_int(value, 7), 7);
}

TEST(kinds_and_emptiness_are_reported) {
    const json *value = json_first(parse("[null,false,0,\"\",[],{}]"));
    for (enum json_kind kind = JSON_NULL; kind <= JSON_OBJECT; kind++, value = json_next(value)) {
        assert_int_equal(json_kind(value), kind);
        assert_int_equal(json_is_empty(value), kind != JSON_BOOL && kind != JSON_NUMBER);
        assert_false(json_is_true(value));
    }
    assert_string_equal(json_kind_name(json_kind(value)), "nothing");
}

TEST(any_bytes_are_written_as_valid_json) {
    buf_clear(&out);
    json_open_object(&out, NULL);
    json_put_name(&out, S("a\"\n"));
    json_put_string(&out, NULL, S("\x01\xff\xed\xa0\xbd"));
    json_put_text(&out, "b", NULL);
    json_put_value(&out, "c", parse("null"));
    json_open_array(&out, "d");
    json_put_int(&out, NULL, INT64_MAX);
    json_put_bool(&out, NULL, false);
    json_close_array(&out);
    json_close_object(&out);
    assert_slice(buf_slice(&out), "{\"a\\\"\\n\":\"\\u0001" UTF8_REPLACEMENT
                                  "\\ud83d\",\"b\":null,\"d\":[9223372036854775807,false]}");
}

TEST(an_error_is_written_in_openais_envelope) {
    struct api_error error = {0};
    struct api_error copy = {0};
    assert_false(api_error_set(&error, 429, "slow", "%d\n", 1));
    api_error_copy(&copy, &error);
    api_error_free(&error);
    buf_clear(&out);
    api_error_write(&copy, &out);
    assert_slice(buf_slice(&out), "{\"error\":{\"message\":\"1\\n\",\"type\":\"rate_limit_error\","
                                  "\"param\":null,\"code\":\"slow\"}}");
    api_error_free(&copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_survives_unchanged),
        cmocka_unit_test(any_string_survives_copying_and_decoding),
        cmocka_unit_test(the_scanners_agree_at_every_alignment),
        cmocka_unit_test(every_invalid_piece_of_a_string_is_rejected),
        cmocka_unit_test(escapes_are_decoded),
        cmocka_unit_test(what_is_not_json_is_rejected_with_cause_and_offset),
        cmocka_unit_test(depth_and_count_are_limited),
        cmocka_unit_test(memory_is_claimed_only_for_values_that_are_there),
        cmocka_unit_test(values_are_counted_without_parsing),
        cmocka_unit_test(keys_match_exactly_and_duplicates_stay_visible),
        cmocka_unit_test(whole_numbers_do_not_saturate_or_round),
        cmocka_unit_test(kinds_and_emptiness_are_reported),
        cmocka_unit_test(any_bytes_are_written_as_valid_json),
        cmocka_unit_test(an_error_is_written_in_openais_envelope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
