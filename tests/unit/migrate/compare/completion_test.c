#include "migrate/compare/completion.h"

#include "unit/random.h"
#include "unit/test.h"
#include "json/write.h"

/* Any kind of value may stand under any of the names that the joining knows. */
static void put_random_value(uint64_t *seed, size_t depth, const char *key, struct buf *out) {
    static const char *const names[] = {"choices",  "delta", "content",       "tool_calls",
                                        "function", "index", "finish_reason", "name",
                                        "logprobs", "type",  "object",        "text"};
    static const char *const scalars[] = {"null", "0", "1", "-1", "\"\"", "\"a:\"", "\"\\\"{ \""};
    size_t kind = depth == 0 ? 0 : depth > 6 ? 2 : random_below(seed, 3);
    if (kind == 2) {
        json_put_raw(out, key, slice_of(RANDOM_OF(seed, scalars)));
        return;
    }
    json_put_raw(out, key, kind ? S("[") : S("{"));
    for (size_t left = random_below(seed, 5); left; left--)
        put_random_value(seed, depth + 1, kind ? NULL : RANDOM_OF(seed, names), out);
    buf_add_char(out, kind ? ']' : '}');
}

static struct buf join_in_pieces(uint64_t *seed, struct slice stream, size_t most) {
    struct completion completion = {.status = 200};
    while (stream.size) {
        struct buf piece = random_take(seed, &stream, most);
        assert_true(completion_feed(&completion, buf_slice(&piece)));
        buf_free(&piece);
    }
    assert_true(completion_end(&completion, true));
    struct buf joined = buf_take(&completion.body);
    completion_free(&completion);
    return joined;
}

TEST(any_chunks_join_into_one_object_however_the_bytes_are_split) {
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        struct buf stream = {0};
        struct arena arena = {0};
        for (int chunk = 0; chunk < 12; chunk++) {
            buf_add_text(&stream, "data: ");
            put_random_value(&seed, 0, NULL, &stream);
            buf_add_text(&stream, "\n\n");
        }
        buf_add_text(&stream, "data: [DONE]\n\n");
        struct buf whole = join_in_pieces(&seed, buf_slice(&stream), stream.size);
        struct buf split = join_in_pieces(&seed, buf_slice(&stream), 20);
        assert_int_equal(json_kind(json_parse(&arena, buf_slice(&whole), NULL)), JSON_OBJECT);
        assert_slice(buf_slice(&split), buf_text(&whole));
        buf_free(&whole);
        buf_free(&split);
        buf_free(&stream);
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunks_join_into_one_object_however_the_bytes_are_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
