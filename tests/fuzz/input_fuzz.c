/* A file of requests for check and compare gives, in order, requests and named problems. */
#include "fuzz/fuzz.h"
#include "migrate/input/requests.h"

static void fuzz(struct slice input, struct arena *arena) {
    struct buf why = {0};
    struct request_file *file =
        request_file_open(as_file(input), input.size % 2 ? "m" : NULL, &why);
    REQUIRE(!file == (why.size > 0));
    buf_free(&why);
    if (!file)
        return;
    bool is_gzip = slice_starts_with(input, "\x1f");
    size_t count = 0;
    size_t line = 1;
    for (struct request_item item; request_file_next(file, &item); line = item.line) {
        count++;
        REQUIRE(item.number == count && (count <= input.size || is_gzip) && item.line >= line);
        if (item.problem) {
            REQUIRE(*item.problem);
        } else {
            REQUIRE(json_get(item.value, "messages") && is_json(arena, item.text));
            /* It is the file's own text, unless a lone CR was read as a line feed, or it was
             * decompressed or made from an example. */
            REQUIRE(memmem(input.data, input.size, item.text.data, item.text.size) ||
                    slice_contains(input, "\r") || is_gzip || item.is_example);
        }
    }
    request_file_close(file);
}
