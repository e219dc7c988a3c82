/* Inside request/: the walk through `messages`, shared by messages.c and tool_history.c. */
#pragma once

#include "translate/request/context.h"

enum call_kind { CALL_FUNCTION, CALL_CUSTOM, CALL_COMPUTER };

struct open_call {
    uint64_t id_hash;
    enum call_kind kind;
};

struct history {
    struct context *c;
    struct place place;               /* of the current message */
    VEC(struct open_call) open_calls; /* the latest turn's calls that are not functions, sorted */
    bool has_calls;                   /* any message so far had tool_calls */
    size_t legacy_calls;              /* function_call messages so far; they have no ids */
    bool legacy_call_open;
    size_t turns_recalled; /* messages so far whose reasoning was put back */
    struct slice notes;    /* what is left of the current turn's carried reasoning */
};

/* Starts an input item with `opening`, and notes the message that it came from. */
static inline void open_item(struct history *h, struct slice opening) {
    VEC_PUSH(&h->c->out->item_origins, (uint32_t)h->place.index);
    json_put_raw(h->c->json, NULL, opening);
}

/* Looks up the reasoning that led to an assistant message's calls, writes what came before its
 * text, and returns that text's phase as JSON, or nothing. */
struct slice put_opening_thoughts(struct history *h, const json *message);

/* Writes an assistant message's calls, with the rest of that reasoning between them. */
bool put_calls(struct history *h, const json *calls, const json *legacy_call);

/* Write a message of role `tool`, and one of role `function`. */
bool put_tool_result(struct history *h, const json *message);
bool put_function_result(struct history *h, const json *message);

/* Writes the result of the open legacy call. */
bool put_legacy_result(struct history *h, const json *content);
