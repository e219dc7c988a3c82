#include "config/text.h"

#include <ctype.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/utf8.h"
#include "config/option.h"

enum { MAX_FILE_SIZE = 4 * MEGABYTE, MAX_NAME_LEN = 40 };

bool text_read_file(const char *path, struct arena *arena, struct slice *text, struct buf *why) {
    struct buf bytes = {0};
    bool ok = file_read(path, MAX_FILE_SIZE, &bytes) ||
              explain(why, "cannot read %s: %s", path, strerror(errno));
    *text = arena_take(arena, &bytes);
    if (ok && strlen(text->data) < text->size)
        return explain(why, "%s is UTF-16, or not text; save it as UTF-8", path);
    *text = utf8_skip_bom(*text);
    return ok;
}

struct slice text_take_line(struct slice *text) {
    size_t size = 0;
    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    struct slice line = slice_head(*text, size);
    *text = slice_skip(*text, size);
    slice_take_prefix(text, "\r");
    slice_take_prefix(text, "\n");
    return line;
}

struct slice text_unquote(struct slice text) {
    text = slice_trim(text);
    if (text.size < 2 || (text.data[0] != '"' && text.data[0] != '\''))
        return text;
    struct slice inside = slice_skip(text, 1);
    const char *closing = memchr(inside.data, text.data[0], inside.size);
    return closing == &text.data[text.size - 1] ? slice_head(inside, inside.size - 1) : text;
}

static int fold(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

bool text_is_name(struct slice text, struct slice name) {
    return text.size == name.size && text_distance(text, name) == 0;
}

size_t text_distance(struct slice text, struct slice name) {
    text = slice_head(text, MAX_NAME_LEN);
    name = slice_head(name, MAX_NAME_LEN);
    size_t row[MAX_NAME_LEN + 1];
    for (size_t column = 0; column <= MAX_NAME_LEN; column++)
        row[column] = column;
    for (size_t at = 0; at < text.size; at++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= name.size; column++) {
            size_t replaced = diagonal + (fold(text.data[at]) != fold(name.data[column - 1]));
            size_t added = MIN(row[column], row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = MIN(replaced, added);
        }
    }
    return row[name.size];
}
