/* The state of translating `messages`, shared by messages.c and tool_history.c. */
#pragma once

#include "translate/request/call_ids.h"
#include "translate/request/context.h"

struct history {
    struct context *c;
    struct path path; /* of the current message */
    size_t turn;      /* how many turns have begun; neighbouring assistant messages are one */
    bool is_in_turn;  /* the previous message was the assistant's */
    struct call_ids call_ids;
    bool has_calls;      /* any message so far had tool_calls */
    size_t legacy_calls; /* function_call messages so far; they have no ids */
    bool legacy_call_open;
    size_t turns_recalled;     /* messages so far whose reasoning was put back */
    struct slice stored_items; /* the current turn's carried items not yet written */
};

/* Starts an input item with `opening`, and records which message it came from. */
static inline void open_item(struct history *h, struct slice opening) {
    VEC_PUSH(&h->c->out->item_origins, (uint32_t)h->path.index);
    json_put_raw(h->c->json, NULL, opening);
}

/* Starts on an assistant message's carried reasoning, if any: writes the items that came before its
 * text, and returns the text's `phase` as JSON, or an empty slice. */
struct slice begin_carried_turn(struct history *h, const json *message);

/* Writes an assistant message's calls, with the rest of that reasoning between them. */
bool put_calls(struct history *h, const json *calls, const json *legacy_call);

/* Write a message of role `tool`, and one of role `function`. */
bool put_tool_result(struct history *h, const json *message);
bool put_function_result(struct history *h, const json *message);

/* Writes the result of the open legacy call. */
bool put_legacy_result(struct history *h, const json *content);
