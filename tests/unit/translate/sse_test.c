#include "unit/test.h"

#include "base/utf8.h"
#include "translate/sse.h"
#include "unit/random.h"

/* Reads the stream in pieces of every size; `expected` has "NAME(DATA)" for each event. */
static void expect(const char *stream, const char *expected) {
    for (uint64_t most = 1, seed = 1; most <= 40; most++) {
        struct sse_reader reader = {0};
        struct buf seen = {0};
        for (struct slice rest = slice_of(stream); rest.size;) {
            struct buf piece = random_take(&seed, &rest, most * most * most);
            struct slice input = buf_slice(&piece);
            for (struct sse_event event; sse_read(&reader, &input, &event);)
                buf_printf(&seen, "%.*s(%.*s)", SLICE_ARGS(event.name), SLICE_ARGS(event.data));
            buf_free(&piece);
        }
        assert_string_equal(buf_text(&seen), expected);
        buf_free(&seen);
        sse_reader_free(&reader);
    }
}

TEST(lines_end_in_lf_cr_or_both) {
    expect("event: a\ndata: 1\n\ndata: 2\r\n\r\nevent: b\rdata: 3\r\rdata: 4\n\r\ndata: 5\r\n\n",
           "a(1)(2)b(3)(4)(5)");
    expect("data: 1\r\ndata: 2\r\n\r\n", "(1\n2)");
}

TEST(fields_are_read_as_the_standard_says) {
    expect("data:a\ndata:  b: c\ndata\n\n", "(a\n b: c\n)");
    expect(": data: no\nid: 1\nretry: 2\nData: no\ndata : no\ndata: a\n:\n\n", "(a)");
    expect("data: a\nevent: x\nevent: y\n\ndata:\n\n", "y(a)()");
}

TEST(an_event_needs_data_and_a_blank_line) {
    expect("event: lost\n\n\ndata: a\n\ndata: cut\n", "(a)");
}

TEST(only_a_leading_byte_order_mark_is_skipped) {
    expect(UTF8_BOM "data: a\n\n" UTF8_BOM "data: b\n\n", "(a)");
}

TEST(a_long_event_is_held_and_then_freed) {
    struct buf stream = {0};
    struct sse_reader reader = {0};
    struct sse_event event;
    buf_printf(&stream, "data:%*s", 100000, "x");
    struct slice input = buf_slice(&stream);
    assert_false(sse_read(&reader, &input, &event));
    assert_int_equal(sse_pending(&reader), stream.size);
    input = S("\n\n");
    assert_true(sse_read(&reader, &input, &event));
    assert_int_equal(event.data.size, 99999);
    assert_false(sse_read(&reader, &input, &event));
    assert_true(sse_pending(&reader) == 0 && reader.line.capacity < stream.size);
    sse_reader_free(&reader);
    buf_free(&stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_in_lf_cr_or_both),
        cmocka_unit_test(fields_are_read_as_the_standard_says),
        cmocka_unit_test(an_event_needs_data_and_a_blank_line),
        cmocka_unit_test(only_a_leading_byte_order_mark_is_skipped),
        cmocka_unit_test(a_long_event_is_held_and_then_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
