#include "migrate/report/row.h"

#include "base/utf8.h"
#include "migrate/compare/verdict.h"
#include "json/copy.h"
#include "json/write.h"

enum {
    MAX_STRING_LEN = 512 * 1024,
    MAX_ABRIDGED_STRING_LEN = 160,
    ABRIDGE_UNFLAGGED_AFTER = 64 * 1024 * 1024,
    ABRIDGE_ALL_AFTER = 192 * 1024 * 1024,
};

struct shortening {
    size_t max_len; /* the most bytes of a string to keep */
    bool *is_whole; /* set to false when a string is shortened */
};

static bool shorten_string(const void *context, const json *value, const json *parent, size_t depth,
                           struct buf *out) {
    (void)parent, (void)depth;
    if (json_escaped(value).size <= MAX_ABRIDGED_STRING_LEN)
        return false;
    const struct shortening *shortening = context;
    struct arena arena = {0};
    struct slice text = json_text(&arena, value);
    bool is_file =
        slice_starts_with(text, "data:") && slice_contains(slice_head(text, 100), ";base64,");
    struct slice kept = utf8_head(text, is_file ? MAX_ABRIDGED_STRING_LEN : shortening->max_len);
    bool is_shortened = kept.size < text.size;
    if (is_shortened) {
        json_put_raw(out, NULL, S("\""));
        json_add_escaped(out, kept);
        buf_add_text(out, "… [the rest is in results.jsonl]\"");
        *shortening->is_whole = false;
    }
    arena_free(&arena);
    return is_shortened;
}

/* Returns whether the value was written whole. */
static bool put_shortened(struct buf *out, const json *value, size_t max_len) {
    bool is_whole = true;
    struct shortening shortening = {max_len, &is_whole};
    json_put_copy(out, NULL, value,
                  &(struct json_copier){.replace = shorten_string, .context = &shortening});
    return is_whole;
}

static void put_only_element(struct buf *out, const json *element) {
    json_open_array(out, NULL);
    if (element)
        put_shortened(out, element, MAX_ABRIDGED_STRING_LEN);
    json_close_array(out);
}

/* Writes a request with only its model and its last user message. */
static void put_abridged_body(struct buf *out, const json *body) {
    const json *question = NULL;
    JSON_EACH(message, json_get(body, "messages"))
        if (json_is(json_get(message, "role"), "user"))
            question = message;
    json_open_object(out, NULL);
    json_put_compact(out, "model", json_get(body, "model"));
    json_put_key(out, "messages");
    put_only_element(out, question);
    json_close_object(out);
}

static void put_source(struct buf *out, const struct jsonl_reader *results, const json *body) {
    const char *slash = strrchr(results->path, '/');
    struct slice raw = json_raw(body);
    int64_t offset = raw.data - results->text.data;
    json_open_object(out, "source");
    json_put_text(out, "file", slash ? slash + 1 : results->path);
    json_put_int(out, "line", (int64_t)results->number);
    json_put_int(out, "first", offset + 1);
    json_put_int(out, "last", offset + (int64_t)raw.size);
    json_close_object(out);
}

static void put_body(struct buf *out, const struct jsonl_reader *results, const json *body,
                     bool abridged) {
    struct buf text = {0};
    bool is_whole = false;
    if (abridged)
        put_abridged_body(&text, body);
    else
        is_whole = put_shortened(&text, body, MAX_STRING_LEN);
    json_open_object(out, NULL);
    json_put_string(out, "json", buf_slice(&text));
    if (!is_whole)
        put_source(out, results, body);
    json_close_object(out);
    buf_free(&text);
}

void row_write(const struct jsonl_reader *results, size_t page_size, struct buf *out) {
    bool is_flagged = verdict_of(results->value) <= VERDICT_WORSE;
    bool abridged = page_size > (is_flagged ? ABRIDGE_ALL_AFTER : ABRIDGE_UNFLAGGED_AFTER);
    json_open_object(out, NULL);
    JSON_EACH(member, results->value) {
        struct slice name = json_key(member);
        json_put_name(out, name);
        if ((slice_is(name, "request") || slice_is(name, "translated")) && json_is_set(member))
            put_body(out, results, member, abridged);
        else if (abridged && (slice_is(name, "old") || slice_is(name, "new")))
            put_only_element(out, json_first(member));
        else
            put_shortened(out, member, abridged ? MAX_ABRIDGED_STRING_LEN : MAX_STRING_LEN);
    }
    json_put_bool(out, "abridged", abridged);
    json_close_object(out);
    buf_add_char(out, '\n');
}
