#include "migrate/report/row.h"

#include "base/utf8.h"
#include "migrate/compare/verdict.h"
#include "json/copy.h"
#include "json/write.h"

enum {
    MAX_PROMPT_STRING_LEN = 16 * 1024,
    MAX_REPLY_STRING_LEN = 512 * 1024,
    MAX_ABRIDGED_STRING_LEN = 160,
    ABRIDGE_UNFLAGGED_AFTER = 64 * 1024 * 1024,
    ABRIDGE_ALL_AFTER = 192 * 1024 * 1024,
};

/* `context` points to the most bytes of a string to keep. */
static bool shorten_string(const void *context, const json *value, const json *parent, size_t depth,
                           struct buf *out) {
    (void)parent, (void)depth;
    if (json_kind(value) != JSON_STRING)
        return false;
    const size_t *max_len = context;
    struct arena arena = {0};
    struct slice text = json_text(&arena, value);
    bool is_file =
        slice_starts_with(text, "data:") && slice_contains(slice_head(text, 100), ";base64,");
    struct slice kept = utf8_head(text, is_file ? MAX_ABRIDGED_STRING_LEN : *max_len);
    json_put_raw(out, NULL, S("\""));
    json_add_escaped(out, kept);
    if (kept.size < text.size)
        buf_printf(out, "… [%zu more bytes in results.jsonl]", text.size - kept.size);
    buf_add_char(out, '"');
    arena_free(&arena);
    return true;
}

static void put_shortened(struct buf *out, const json *value, size_t max_len) {
    json_put_copy(out, NULL, value,
                  &(struct json_copier){.replace = shorten_string, .context = &max_len});
}

static void put_only_element(struct buf *out, const json *element) {
    json_open_array(out, NULL);
    if (element)
        put_shortened(out, element, MAX_ABRIDGED_STRING_LEN);
    json_close_array(out);
}

/* Keeps what the list and the plots need: the model, the last question and each first reply. */
static void put_abridged(struct buf *out, const json *member) {
    struct slice name = json_key(member);
    if (slice_is(name, "request")) {
        const json *question = NULL;
        JSON_EACH(message, json_get(member, "messages"))
            if (json_is(json_get(message, "role"), "user"))
                question = message;
        json_open_object(out, NULL);
        json_put_compact(out, "model", json_get(member, "model"));
        json_put_key(out, "messages");
        put_only_element(out, question);
        json_close_object(out);
    } else if (slice_is(name, "old") || slice_is(name, "new")) {
        put_only_element(out, json_first(member));
    } else {
        put_shortened(out, slice_is(name, "translated") ? NULL : member, MAX_ABRIDGED_STRING_LEN);
    }
}

void row_write(const json *result, size_t page_size, struct buf *out) {
    bool is_flagged = verdict_of(result) <= VERDICT_DIFFERS;
    bool abridged = page_size > (is_flagged ? ABRIDGE_ALL_AFTER : ABRIDGE_UNFLAGGED_AFTER);
    json_open_object(out, NULL);
    JSON_EACH(member, result) {
        struct slice name = json_key(member);
        bool is_prompt = slice_is(name, "request") || slice_is(name, "translated");
        json_put_name(out, name);
        if (abridged)
            put_abridged(out, member);
        else
            put_shortened(out, member, is_prompt ? MAX_PROMPT_STRING_LEN : MAX_REPLY_STRING_LEN);
    }
    json_put_bool(out, "abridged", abridged);
    json_close_object(out);
    buf_add_char(out, '\n');
}
