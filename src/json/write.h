/* Appends compact JSON to a buffer. A comma is added before each value, unless the buffer's last
 * byte shows that none is needed. `key` is a member's name that needs no escaping, or NULL for an
 * array element, a whole document, or the value after json_put_name(). */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Starts a member or an element; the caller appends its value. */
ALWAYS_INLINE void json_put_key(struct buf *out, const char *key) {
    int last = out->size ? out->data[out->size - 1] : '\n';
    if (last != '{' && last != '[' && last != ':' && last != '\n' && last != ' ')
        buf_add_char(out, ',');
    if (key) {
        buf_add_char(out, '"');
        buf_add_text(out, key);
        buf_add_text(out, "\":");
    }
}

/* Appends text that is already JSON: a value, or several members if `key` is NULL. */
ALWAYS_INLINE void json_put_raw(struct buf *out, const char *key, struct slice raw) {
    json_put_key(out, key);
    buf_add(out, raw);
}

/* Writes a string whose text is already escaped. */
ALWAYS_INLINE void json_put_escaped(struct buf *out, const char *key, struct slice escaped) {
    json_put_raw(out, key, S("\""));
    buf_add(out, escaped);
    buf_add_char(out, '"');
}

ALWAYS_INLINE void json_open_object(struct buf *out, const char *key) {
    json_put_raw(out, key, S("{"));
}

ALWAYS_INLINE void json_open_array(struct buf *out, const char *key) {
    json_put_raw(out, key, S("["));
}

ALWAYS_INLINE void json_close_object(struct buf *out) {
    buf_add_char(out, '}');
}

ALWAYS_INLINE void json_close_array(struct buf *out) {
    buf_add_char(out, ']');
}

/* Starts a member whose name may need escaping. */
void json_put_name(struct buf *out, struct slice name);

/* Writes `text` as a JSON string. Any bytes are accepted: invalid UTF-8 becomes U+FFFD. */
void json_put_string(struct buf *out, const char *key, struct slice text);

/* Like json_put_string(), for a C string. NULL is written as null. */
void json_put_text(struct buf *out, const char *key, const char *text);
/* Like json_put_string(), but empty text is written as null. */
void json_put_string_or_null(struct buf *out, const char *key, struct slice text);

/* Appends only the escaped text, without key or quotes, for a string that is written in pieces. */
void json_add_escaped(struct buf *out, struct slice text);

void json_put_int(struct buf *out, const char *key, int64_t number);
void json_put_bool(struct buf *out, const char *key, bool truth);

/* Copies a value as it was written. Writes nothing for a missing or null one. */
void json_put_value(struct buf *out, const char *key, const json *value);

/* Copies a value without the white space between its tokens. A null or missing one gives null. */
void json_put_compact(struct buf *out, const char *key, const json *value);

/* Copies an object's members as json_put_compact() does, except those in `names`, a NULL-terminated
 * list. */
void json_put_members_except(struct buf *out, const json *object, const char *const *names);
