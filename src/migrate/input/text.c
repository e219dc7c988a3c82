#include "migrate/input/text.h"

#include "base/utf8.h"

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

const char *encoding_problem(struct slice start) {
    struct slice head = slice_head(start, 4);
    static const char *const archives[] = {"PK\x03\x04", "\x1f\x8b", "\x28\xb5\x2f\xfd",
                                           "\xfd\x37zX", "BZh"}; /* zip, gzip, zstd, xz, bzip2 */
    for (size_t at = 0; at < COUNT_OF(archives); at++)
        if (slice_starts_with(head, archives[at]))
            return "it is compressed; unpack it";
    if (has_utf16_bom(head) || (head.size && memchr(head.data, 0, head.size)))
        return "it is UTF-16 or UTF-32 text, or binary; save it as UTF-8";
    return NULL;
}

void describe_syntax(struct buf *out, struct slice text, size_t first_line,
                     struct json_error error) {
    struct slice before = slice_head(text, error.offset);
    size_t line = first_line;
    for (size_t at = 0; at < before.size; at++)
        line += before.data[at] == '\n';
    if (line > first_line)
        buf_printf(out, "invalid JSON: %s on line %zu", error.cause, line);
    else
        buf_printf(out, "invalid JSON: %s at character %zu", error.cause, utf8_count(before) + 1);
}
