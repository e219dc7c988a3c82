/* The state of translating `messages`, shared by messages.c, tool_history.c and carried.c. */
#pragma once

#include "translate/carry/carry.h"
#include "translate/request/call_ids.h"
#include "translate/request/context.h"

/* Neighbouring assistant messages. They are one turn, unless the client has merged several. */
struct history_run {
    const json *first;
    size_t index; /* of `first` in `messages` */
    size_t number;
    size_t calls;         /* written so far */
    size_t early_results; /* of the messages after the run, those that have been written already */
    struct path next_result_path; /* of the message after those; unset until it is needed */
    const json *next_result;
};

struct history_turn {
    size_t calls;         /* written so far */
    bool is_sent;         /* its record is carried */
    struct record record; /* its items are those not yet written */
    bool has_reasoning;
};

struct history {
    struct context *c;
    struct path path;         /* of the current message */
    struct history_run run;   /* the latest */
    struct history_turn turn; /* the latest */
    bool is_in_run;           /* the previous message was the assistant's */
    size_t turns_passed;      /* of those that carry-over has listed */
    struct call_ids call_ids;
    bool has_calls;      /* any message so far had tool_calls */
    size_t legacy_calls; /* function_call messages so far; they have no ids */
    bool legacy_call_open;
};

/* Where the history has to be reshaped for Responses, a server with a chat template would make
 * another prompt of it. Returns whether the request takes Chat for that reason. */
static inline bool defer_to_template(struct history *h, const struct path *path) {
    return has_quirk(h->c, QUIRK_CHAT_TEMPLATE) && prefer_chat(h->c, path);
}

/* Starts an input item with `opening`, and records which message it came from. */
static inline void open_item(struct history *h, struct slice opening) {
    VEC_PUSH(&h->c->out->item_origins, (uint32_t)h->path.index);
    json_put_raw(h->c->json, NULL, opening);
}

void begin_run(struct history *h, const json *first);

/* Call it before each text or call of a run. Where carried reasoning shows that a new turn begins,
 * it first writes the results of the turns that the client has merged with that one. */
bool begin_turn_if_due(struct history *h);

/* Writes the tool messages after the run, for as long as they answer calls already written. */
bool put_results_early(struct history *h);

/* Rebuilds reasoning from a message's `reasoning_content`, if the server needs it and none is
 * carried. */
void put_echoed_reasoning(struct history *h, const json *text);

/* Writes the turn's carried reasoning up to the item at `position`. Returns the id that this item
 * must have, or an empty slice. */
struct slice put_reasoning_before(struct history *h, size_t position);

/* Writes an assistant message's calls, each after its reasoning. */
bool put_calls(struct history *h, const json *calls, const json *legacy_call);

/* Write a message of role `tool`, and one of role `function`. */
bool put_tool_result(struct history *h, const json *message);
bool put_function_result(struct history *h, const json *message);

/* Writes the result of the open legacy call. */
bool put_legacy_result(struct history *h, const json *content);
