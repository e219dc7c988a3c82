/* The state of translating `messages`, shared by messages.c, tool_history.c and carried.c. */
#pragma once

#include "translate/carry/carry.h"
#include "translate/request/call_ids.h"
#include "translate/request/context.h"

/* A run of adjacent assistant messages. A run is one turn, unless the client has merged several
 * turns. */
struct history_run {
    const json *first;
    size_t index; /* the index of `first` in `messages` */
    size_t calls; /* how many of the run's calls have been written */
    /* The first message after the run that has not been written yet, and its index.
     * put_results_early() advances both. */
    const json *next;
    size_t next_index;
};

struct history_turn {
    size_t calls;         /* how many of the turn's calls have been written */
    bool is_sent;         /* its stored reasoning is being sent */
    struct record record; /* `record.items` holds the items not yet written */
    bool has_reasoning;
};

struct history {
    struct context *c;
    struct path path;         /* of the current message */
    struct history_run run;   /* the latest run */
    struct history_turn turn; /* the latest turn */
    size_t turns_passed;      /* the index in `carry->turns` of the next turn to consider */
    struct call_ids call_ids;
    size_t legacy_calls; /* the number of legacy function calls so far; used to make their ids */
    bool legacy_call_open;
};

/* Call this wherever messages must be reshaped for Responses. A server with a chat template would
 * build a different prompt from the reshaped messages, so its Chat endpoint is preferred. Returns
 * whether the request goes to Chat. */
static inline bool defer_to_template(struct history *h, const struct path *path) {
    return has_quirk(h->c, QUIRK_CHAT_TEMPLATE) && prefer_chat(h->c, path);
}

/* Starts an input item with `opening`, and records which message it came from. */
static inline void open_item(struct history *h, struct slice opening) {
    VEC_PUSH(&h->c->out->item_origins, (uint32_t)h->path.index);
    json_put_raw(h->c->json, NULL, opening);
}

void begin_run(struct history *h, const json *first);

/* Call this before writing each text or call of a run. The stored records may show that a new turn
 * begins in mid-run, because the client has merged several turns. If so, this first writes the
 * earlier turns' tool results. */
bool begin_turn_if_due(struct history *h);

/* Writes the tool messages that follow the run, stopping at the first that does not answer a call
 * already written. */
bool put_results_early(struct history *h);

/* Rebuilds a reasoning item from a message's `reasoning_content`, if the server needs one and the
 * turn has no carried reasoning. */
void put_echoed_reasoning(struct history *h, const json *text);

/* Writes the turn's carried reasoning that belongs before the text or call at `position`. Returns
 * the id that this text or call must be sent with, or an empty slice. */
struct slice put_reasoning_before(struct history *h, size_t position);

/* Writes an assistant message's calls, each after its reasoning. */
bool put_calls(struct history *h, const json *calls, const json *legacy_call);

/* These write a message whose role is `tool` or `function`. */
bool put_tool_result(struct history *h, const json *message);
bool put_function_result(struct history *h, const json *message);

/* Writes the result of the legacy `function_call` that is waiting for one. */
bool put_legacy_result(struct history *h, const json *content);
