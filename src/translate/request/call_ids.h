/* Pairs each tool result with its call. Chat allows call ids that are empty or repeated, while the
 * Responses API needs a unique id for each pair, so such calls are given new ids. A new id depends
 * only on earlier messages, so it is the same in every request of a conversation. */
#pragma once

#include "base/map.h"

enum call_kind { CALL_FUNCTION, CALL_CUSTOM, CALL_COMPUTER };

struct history_call {
    enum call_kind kind;
    struct slice new_id;       /* empty if the client's id is kept */
    struct history_call *next; /* the next call in the same turn with the same id */
};

/* Set `arena` and leave the rest zero. The ids passed to call_ids_add() must live as long as the
 * arena. */
struct call_ids {
    struct arena *arena;
    struct map *uses;
    size_t invented;
};

/* Registers a call. `turn` is any number that identifies the call's turn. */
const struct history_call *call_ids_add(struct call_ids *ids, struct slice id, enum call_kind kind,
                                        size_t turn);

/* Pairs a tool result with a call that has this id, and returns that call, or NULL. Only the latest
 * turn that used the id is searched; if it has several such calls, they are paired in order. */
const struct history_call *call_ids_answer(struct call_ids *ids, struct slice id);

/* Whether `turn` has a call with this id that has no result yet. */
bool call_ids_awaits(const struct call_ids *ids, struct slice id, size_t turn);
