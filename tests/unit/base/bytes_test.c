#include "unit/test.h"

#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/budget.h"
#include "base/file.h"
#include "base/rope.h"
#include "base/utf8.h"
#include "unit/random.h"

TEST(slices_are_searched_and_cut) {
    struct slice text = slice_trim(S(" \tKey=a=b\r\n"));
    assert_true(slice_is_nocase(text, "key=A=B") && slice_contains_nocase(text, "Y=A"));
    assert_false(slice_contains(text, "key") || slice_contains_nocase(text, "bb"));
    assert_slice(slice_take_until(&text, '='), "Key");
    assert_false(slice_take_prefix(&text, "a=bc") || slice_take_suffix(&text, "xa=b"));
    assert_true(slice_take_suffix(&text, "=b"));
    assert_true(slice_is_among(text, (const char *const[]){"ab", "a", NULL}));
    assert_false(slice_is_among(S("a\0"), (const char *const[]){"a", NULL}));
    assert_true(slice_is(slice_take_until(&text, '='), "a"));
    assert_int_equal(text.size, 0);
}

TEST(numbers_are_read_and_written_to_their_limits) {
    uint64_t number = 0;
    assert_true(slice_to_uint(S("18446744073709551615"), &number));
    assert_false(slice_to_uint(S("18446744073709551616"), &number) ||
                 slice_to_uint(S(""), &number) || slice_to_uint(S("-1"), &number));
    assert_true(number == UINT64_MAX);
    struct buf out = {0};
    buf_add_int(&out, INT64_MIN);
    buf_add_int(&out, 0);
    buf_add_hex(&out, S("\xf0\x0a"));
    assert_slice(buf_slice(&out), "-92233720368547758080f00a");
    buf_free(&out);
}

TEST(printing_fits_at_every_length) {
    for (int width = 1; width < 600; width++) {
        struct buf out = {0};
        buf_printf(&out, "%*d", width, 7);
        assert_int_equal(out.size, width);
        buf_drop(&out, (size_t)width - 1);
        assert_string_equal(buf_text(&out), "7");
        buf_free(&out);
    }
}

TEST(taking_a_buffer_leaves_it_empty) {
    struct buf out = {0};
    buf_set(&out, S("a"));
    struct buf taken = buf_take(&out);
    assert_true(out.size == 0 && out.capacity == 0);
    assert_slice(buf_slice(&taken), "a");
    buf_free(&taken);
}

TEST(arena_pieces_are_aligned_and_apart) {
    static char filler[5000];
    struct arena arena = {0};
    struct slice copies[300];
    uint64_t seed = 1;
    for (size_t at = 0; at < COUNT_OF(copies); at++) {
        memset(filler, 'a' + (int)(at % 26), sizeof filler);
        copies[at] = arena_copy(&arena, (struct slice){filler, random_below(&seed, sizeof filler)});
    }
    for (size_t at = 0; at < COUNT_OF(copies); at++) {
        assert_int_equal((uintptr_t)copies[at].data % 8, 0);
        assert_int_equal(strspn(copies[at].data, (char[]){(char)('a' + at % 26), 0}),
                         copies[at].size);
    }
    arena_free(&arena);
}

TEST(a_rope_reads_as_its_pieces_at_any_step) {
    static char source[2000];
    uint64_t seed = 2;
    for (size_t at = 0; at < sizeof source; at++)
        source[at] = (char)random_below(&seed, 256);
    for (int round = 0; round < 200; round++) {
        struct rope rope = {0};
        struct buf expected = {0};
        struct buf read = {0};
        for (size_t left = random_below(&seed, 8); left; left--) {
            struct slice piece = {source + random_below(&seed, 1000), random_below(&seed, 600)};
            buf_add(&expected, piece);
            if (random_below(&seed, 3))
                rope_borrow(&rope, piece);
            else
                buf_add(&rope.own, piece);
        }
        struct rope_cursor cursor = {0};
        size_t step = 1 + random_below(&seed, 400);
        for (size_t got = 1; got; read.size += got)
            got = rope_read(&rope, &cursor, buf_reserve(&read, step), step);
        assert_true(slice_equal(buf_slice(&read), buf_slice(&expected)));
        rope_flatten(&rope, &read);
        assert_true(slice_equal(slice_skip(buf_slice(&read), expected.size), buf_slice(&expected)));
        rope_free(&rope);
        buf_free(&expected);
        buf_free(&read);
    }
}

TEST(every_code_point_but_a_surrogate_is_a_character) {
    for (uint32_t code = 0; code <= 0x110000; code++) {
        char bytes[4];
        struct slice text = {bytes, utf8_encode(code, bytes)};
        bool valid = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
        if (utf8_char_size(text) != (valid ? text.size : 0) || utf8_count(text) != 1 ||
            utf8_head(text, text.size - 1).size || utf8_char_size(slice_head(text, text.size - 1)))
            fail_msg("U+%04X", code);
    }
}

TEST(printable_text_cannot_steer_a_terminal) {
    struct buf out = {0};
    utf8_add_printable(&out, S("é€\x1b[\xc2\x9b\xe2\x80\xa8\xc0\x80\xe0\x80\x80\xe2\x82z"));
    assert_slice(buf_slice(&out),
                 "é€\\x1b[\\xc2\\x9b\\xe2\\x80\\xa8\\xc0\\x80\\xe0\\x80\\x80\\xe2\\x82z");
    buf_free(&out);
}

TEST(hashes_tell_inputs_apart) {
    unsigned char digest[SHA256_SIZE];
    struct buf out = {0};
    hash_sha256(S("abc"), digest);
    buf_add_hex(&out, (struct slice){(const char *)digest, 4});
    assert_slice(buf_slice(&out), "ba7816bf");
    assert_true(hash_quick(0, S("a")) != hash_quick(0, S("\0a")));
    assert_true(hash_quick(hash_quick(0, S("ab")), S("c")) !=
                hash_quick(hash_quick(0, S("a")), S("bc")));
    buf_clear(&out);
    random_add_hex(&out, 16);
    random_add_hex(&out, 16);
    assert_int_equal(out.size, 64);
    assert_memory_not_equal(out.data, out.data + 32, 32);
    buf_free(&out);
}

TEST(a_claim_fails_only_by_growing_past_the_limit) {
    struct budget budget = {.limit = 100, .grain = 10};
    struct claim first = {.budget = &budget};
    struct claim second = first;
    assert_true(claim_set(&first, 69) && claim_set(&second, 9) &&
                claim_set(&(struct claim){0}, 999));
    assert_int_equal(budget_room(&budget), 40);
    assert_false(claim_set(&second, 90));
    assert_true(claim_set(&second, 80));
    assert_int_equal(budget_room(&budget), 0);
    assert_true(claim_set(&first, 0) && claim_set(&second, 0));
    assert_int_equal(budget_room(&budget), 100);
}

TEST(newcomers_leave_headroom_that_only_running_requests_may_use) {
    struct budget budget = {.limit = 1000, .grain = 1, .requests = 2};
    struct claim newcomer = {.budget = &budget, .is_newcomer = true};
    struct claim running = {.budget = &budget};
    assert_true(claim_try(&newcomer, 750));
    assert_false(claim_would_fit(&newcomer, 751) || claim_try(&newcomer, 751));
    assert_int_equal(budget.used, 750);
    assert_true(claim_try(&running, 240) && claim_try(&newcomer, 700));
    assert_true(claim_try(&running, 0));
    budget.requests = 1;
    assert_true(claim_try(&newcomer, 1000));
    assert_false(claim_try(&newcomer, 1001) || claim_try(&newcomer, SIZE_MAX));
}

TEST(a_large_reply_is_refused_while_small_ones_still_fit) {
    struct budget budget = {.limit = 3300, .grain = 1, .requests = 2};
    struct claim large = {.budget = &budget};
    struct claim small = large;
    while (claim_try(&large, large.size + 10))
        continue;
    assert_int_equal(large.size, 3200);
    assert_true(claim_try(&small, 90));
}

TEST(only_a_claim_that_is_itself_too_large_is_hopeless) {
    struct budget budget = {.limit = 1000, .grain = 1, .requests = 2};
    struct claim newcomer = {.budget = &budget, .is_newcomer = true};
    struct claim running = {.budget = &budget};
    assert_true(claim_is_hopeless(&newcomer, 1001) && claim_is_hopeless(&running, 751));
    assert_false(claim_is_hopeless(&newcomer, 1000) || claim_is_hopeless(&running, 750));
    budget.requests = 1;
    assert_true(claim_is_hopeless(&running, 1));
}

TEST(a_file_is_read_up_to_its_limit) {
    char path[] = "/tmp/c2r-file-XXXXXX";
    int fd = mkstemp(path);
    struct buf out = {0};
    assert_true(file_write_all(fd, S("abc")) && file_read(path, 3, &out));
    assert_slice(buf_slice(&out), "abc");
    assert_true(!file_read(path, 2, &out) && errno == EFBIG);
    assert_true(close(fd) == 0 && unlink(path) == 0);
    assert_true(!file_read(path, 3, &out) && errno == ENOENT);
    assert_true(!file_read(".", 3, &out) && errno == EISDIR);
    assert_false(file_write_all(-1, S("a")));
    buf_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_are_searched_and_cut),
        cmocka_unit_test(numbers_are_read_and_written_to_their_limits),
        cmocka_unit_test(printing_fits_at_every_length),
        cmocka_unit_test(taking_a_buffer_leaves_it_empty),
        cmocka_unit_test(arena_pieces_are_aligned_and_apart),
        cmocka_unit_test(a_rope_reads_as_its_pieces_at_any_step),
        cmocka_unit_test(every_code_point_but_a_surrogate_is_a_character),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(hashes_tell_inputs_apart),
        cmocka_unit_test(a_claim_fails_only_by_growing_past_the_limit),
        cmocka_unit_test(newcomers_leave_headroom_that_only_running_requests_may_use),
        cmocka_unit_test(a_large_reply_is_refused_while_small_ones_still_fit),
        cmocka_unit_test(only_a_claim_that_is_itself_too_large_is_hopeless),
        cmocka_unit_test(a_file_is_read_up_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
