/* Questions about a reply in the form of results.jsonl, and about its request. */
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

/* Whether any attempt at it failed, other than for a rate limit. */
static inline bool reply_is_troubled(const json *reply) {
    return !reply_is_ok(reply) || reply_took_chat(reply) ||
           json_number(json_get(reply, "attempts"), 1) >
               json_number(json_get(reply, "rate_limited"), 0) + 1;
}

/* The text of the request's last user message. */
static inline struct slice request_question(struct arena *arena, const json *request) {
    const json *content = NULL;
    JSON_EACH(message, json_get(request, "messages"))
        if (json_is(json_get(message, "role"), "user"))
            content = json_get(message, "content");
    struct buf text = {0};
    buf_add(&text, json_text(arena, content));
    JSON_EACH(part, content)
        buf_add(&text, json_text(arena, json_get(part, "text")));
    struct slice question = arena_copy(arena, buf_slice(&text));
    buf_free(&text);
    return question;
}

/* The text of its first choice; empty if there is none. */
static inline struct slice reply_content(struct arena *arena, const json *reply) {
    return json_text(arena, json_get(json_first(json_get(reply, "choices")), "content"));
}
