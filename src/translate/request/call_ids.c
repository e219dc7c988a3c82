#include "translate/request/call_ids.h"

#include <stdio.h>

/* The calls that share one id, in the latest turn that used the id. */
struct id_use {
    bool is_taken;
    size_t turn;
    struct history_call *unanswered;
    struct history_call *last;
};

static struct id_use *use_of(struct call_ids *ids, struct slice id) {
    return map_insert(&ids->uses, ids->arena, 0, id, sizeof(struct id_use));
}

static struct slice invent_id(struct call_ids *ids) {
    for (;;) {
        char text[48];
        snprintf(text, sizeof text, "call_distinct_%zu", ++ids->invented);
        struct slice id = arena_copy(ids->arena, slice_of(text));
        struct id_use *use = use_of(ids, id);
        if (!use->is_taken) {
            use->is_taken = true;
            return id;
        }
    }
}

const struct history_call *call_ids_add(struct call_ids *ids, struct slice id, enum call_kind kind,
                                        size_t turn) {
    struct id_use *use = use_of(ids, id);
    struct history_call *call = arena_alloc(ids->arena, sizeof *call);
    *call = (struct history_call){.kind = kind};
    if (use->is_taken || id.size == 0)
        call->new_id = invent_id(ids);
    if (use->unanswered && use->turn == turn)
        use->last->next = call;
    else
        use->unanswered = call;
    *use = (struct id_use){true, turn, use->unanswered, call};
    return call;
}

const struct history_call *call_ids_answer(struct call_ids *ids, struct slice id) {
    struct id_use *use = map_find(ids->uses, 0, id);
    if (!use)
        return NULL;
    const struct history_call *call = use->unanswered;
    if (!call)
        return use->last;
    use->unanswered = call->next;
    return call;
}

bool call_ids_awaits(const struct call_ids *ids, struct slice id, size_t turn) {
    const struct id_use *use = map_find(ids->uses, 0, id);
    return use && use->unanswered && use->turn == turn;
}
