#include "schema/path.h"

#include <ctype.h>

#include "base/utf8.h"
#include "json/write.h"

enum { MAX_NAME_LEN = 100 };

static bool is_plain(struct slice name) {
    for (size_t at = 0; at < name.size; at++) {
        unsigned char c = (unsigned char)name.data[at];
        if (c < 0x80 && !isalnum(c) && c != '_' && c != '$')
            return false;
    }
    return name.size > 0;
}

size_t path_enter_member(struct buf *path, struct slice name) {
    size_t before = path->size;
    struct slice shown = utf8_head(name, MAX_NAME_LEN);
    bool plain = is_plain(shown);
    buf_add_text(path, plain ? "." : "[\"");
    json_add_escaped(path, shown);
    buf_add_text(path, shown.size < name.size ? "…" : "");
    buf_add_text(path, plain ? "" : "\"]");
    return before;
}

size_t path_enter_element(struct buf *path, size_t index) {
    size_t before = path->size;
    buf_printf(path, "[%zu]", index);
    return before;
}
