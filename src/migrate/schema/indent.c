#include "migrate/schema/indent.h"

#include "json/write.h"

static bool fits_one_line(const json *container) {
    JSON_EACH(item, container)
        if (json_kind(container) == JSON_OBJECT || json_kind(item) >= JSON_ARRAY)
            return false;
    return true;
}

void json_add_indented(struct buf *out, const json *value, int level) {
    if (json_kind(value) < JSON_ARRAY) {
        buf_add(out, json_raw(value));
        return;
    }
    bool is_object = json_kind(value) == JSON_OBJECT;
    bool one_line = fits_one_line(value);
    buf_add_char(out, is_object ? '{' : '[');
    JSON_EACH(item, value) {
        if (!one_line)
            buf_printf(out, "\n%*s", 2 * level + 2, "");
        if (is_object) {
            json_put_name(out, json_key(item));
            buf_add_char(out, ' ');
        }
        json_add_indented(out, item, level + 1);
        if (json_next(item))
            buf_add_text(out, one_line ? ", " : ",");
    }
    if (!one_line)
        buf_printf(out, "\n%*s", 2 * level, "");
    buf_add_char(out, is_object ? '}' : ']');
}
