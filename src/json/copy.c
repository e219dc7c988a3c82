#include "json/copy.h"

#include "base/vec.h"
#include "json/write.h"

/* Members with the same key stay in their order. */
static int by_key(const void *left, const void *right) {
    const json *a = *(const json *const *)left;
    const json *b = *(const json *const *)right;
    int order = slice_order(json_key(a), json_key(b));
    return order ? order : json_raw(a).data < json_raw(b).data ? -1 : 1;
}

static void copy(struct buf *out, const json *value, const json *parent, size_t depth,
                 const struct json_copier *copier) {
    if (copier->replace && copier->replace(copier->context, value, parent, depth, out))
        return;
    if (json_kind(value) < JSON_ARRAY) {
        json_put_compact(out, NULL, value);
        return;
    }
    bool is_object = json_kind(value) == JSON_OBJECT;
    bool multiline = false;
    VEC(const json *) items = {0};
    JSON_EACH(item, value) {
        VEC_PUSH(&items, item);
        multiline |= copier->indent && (is_object || json_kind(item) >= JSON_ARRAY);
    }
    if (is_object && copier->sort_keys && items.count)
        qsort(items.items, items.count, sizeof(const json *), by_key);
    json_put_raw(out, NULL, is_object ? S("{") : S("["));
    VEC_EACH(item, &items) {
        if (copier->indent && item > items.items)
            buf_add_text(out, multiline ? "," : ", ");
        if (multiline)
            buf_printf(out, "\n%*s", 2 * (int)depth + 2, "");
        if (is_object)
            json_put_name(out, json_key(*item));
        if (is_object && copier->indent)
            buf_add_char(out, ' ');
        copy(out, *item, value, depth + 1, copier);
    }
    if (multiline)
        buf_printf(out, "\n%*s", 2 * (int)depth, "");
    buf_add_char(out, is_object ? '}' : ']');
    alloc_free(items.items);
}

void json_put_copy(struct buf *out, const char *key, const json *value,
                   const struct json_copier *copier) {
    if (key)
        json_put_key(out, key);
    copy(out, value, NULL, 0, copier);
}
