/* Accessors for a reply in the format of results.jsonl. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

static inline bool reply_is_ok(const json *reply) {
    return json_is_true(json_get(reply, "ok"));
}

/* Whether the Chat endpoint answered as the new side's last resort. */
static inline bool reply_took_chat(const json *reply) {
    return reply_is_ok(reply) && json_is_set(json_get(reply, "chat_cause"));
}

/* A clause that explains a reply's `chat_cause`. */
static inline const char *chat_cause_meaning(struct slice name) {
    return slice_is(name, "model")      ? "the Responses endpoint does not serve the model"
           : slice_is(name, "rejected") ? "the Responses endpoint rejected the request"
           : slice_is(name, "ignored")  ? "the Responses endpoint ignored the response format"
                                        : "a field works only on Chat";
}

/* Whether the reply failed, fell back to Chat, or needed a retry for any cause but a rate limit. */
static inline bool reply_is_troubled(const json *reply) {
    return !reply_is_ok(reply) || reply_took_chat(reply) ||
           json_number(json_get(reply, "attempts"), 1) >
               json_number(json_get(reply, "rate_limited"), 0) + 1;
}

/* Whether the reply was taken from a capture, because the old model no longer answers. */
static inline bool reply_is_recorded(const json *reply) {
    return json_is_true(json_get(reply, "recorded"));
}

/* The first choice of a reply or a completion, which is the one that is scored; NULL if there is
 * none. */
static inline const json *reply_choice(const json *reply) {
    return json_first(json_get(reply, "choices"));
}

/* Appends the text of a `content`, whether that is a string or a list of parts. */
static inline void add_text_of(struct buf *out, struct arena *arena, const json *content) {
    buf_add(out, json_text(arena, content));
    JSON_EACH(part, content)
        buf_add(out, json_text(arena, json_get(part, "text")));
}
