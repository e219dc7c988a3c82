/* Pairs each tool result with its call. Chat allows ids that are empty or repeated, while the
 * Responses API needs one id for each pair, so such calls are given new ones. A new id depends only
 * on the messages before it, so it is the same in every request of a conversation. */
#pragma once

#include "base/map.h"

enum call_kind { CALL_FUNCTION, CALL_CUSTOM, CALL_COMPUTER };

struct history_call {
    enum call_kind kind;
    struct slice new_id;       /* empty if the client's id is kept */
    struct history_call *next; /* the next call of its turn that has the same id */
};

/* Set `arena`, which must also outlive the ids, and leave the rest zero. */
struct call_ids {
    struct arena *arena;
    struct map *uses;
    size_t invented;
};

/* `turn` is any number that tells the call's turn from the others. */
const struct history_call *call_ids_add(struct call_ids *ids, struct slice id, enum call_kind kind,
                                        size_t turn);

/* The call that the next result with this id answers, or NULL if no call had it. That is a call of
 * the latest turn to use the id, and if it has several they are answered in order. */
const struct history_call *call_ids_answer(struct call_ids *ids, struct slice id);

/* Whether a call of that turn with this id has no result yet. */
bool call_ids_awaits(const struct call_ids *ids, struct slice id, size_t turn);
