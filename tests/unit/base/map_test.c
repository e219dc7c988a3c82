#include "base/map.h"
#include "unit/random.h"
#include "unit/test.h"

TEST(a_key_is_its_number_and_its_text) {
    static const struct slice texts[] = {SLICE_INIT(""), SLICE_INIT("\0"), SLICE_INIT("a"),
                                         SLICE_INIT("a\0"), SLICE_INIT("a longer text")};
    enum { NUMBERS = 2000 };
    static uint64_t expected[NUMBERS][COUNT_OF(texts)];
    struct arena arena = {0};
    struct map *map = NULL;
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        size_t row = random_below(&seed, NUMBERS);
        size_t column = random_below(&seed, COUNT_OF(texts));
        uint64_t number = row % 2 ? row : (uint64_t)row << 53;
        uint64_t *found = map_find(map, number, texts[column]);
        assert_int_equal(found != NULL, expected[row][column] > 0);
        uint64_t *count = map_insert(&map, &arena, number, texts[column], sizeof *count);
        assert_true(!found || found == count);
        assert_int_equal(++*count, ++expected[row][column]);
    }
    arena_free(&arena);
}

/* Flipping the top bit of bytes 7, 11 and 15 of a 16-byte block leaves hash_quick() unchanged. */
TEST(texts_with_one_hash_are_kept_apart) {
    enum { BLOCKS = 10, BLOCK = 16 };
    static unsigned char texts[1 << BLOCKS][BLOCKS * BLOCK];
    struct arena arena = {0};
    struct map *map = NULL;
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        for (size_t block = 0; block < BLOCKS; block++)
            for (size_t byte = 7; byte < BLOCK; byte += 4)
                texts[at][block * BLOCK + byte] = (unsigned char)(at >> block << 7);
        struct slice text = {(const char *)texts[at], sizeof *texts};
        assert_int_equal(hash_quick(0, text),
                         hash_quick(0, (struct slice){(const char *)*texts, text.size}));
        assert_null(map_find(map, 0, text));
        *(size_t *)map_insert(&map, &arena, 0, text, sizeof at) = at;
    }
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        struct slice text = {(const char *)texts[at], sizeof *texts};
        assert_int_equal(*(size_t *)map_find(map, 0, text), at);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_is_its_number_and_its_text),
        cmocka_unit_test(texts_with_one_hash_are_kept_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
