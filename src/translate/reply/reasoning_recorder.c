#include "translate/reply/filters.h"

struct recorder {
    struct turn_stage stage; /* holds the reasoning items, as stored items */
    struct carry *carry;
    bool legacy; /* the client sees only the first call, and not its id */
    bool *incomplete;
    VEC(struct call_fingerprint) calls;
    enum phase phase;
};

static void store_turn(struct recorder *recorder) {
    uint64_t calls = 0;
    VEC_EACH(call, &recorder->calls)
        calls = fingerprint_fold(calls, *call);
    struct buf items = {0};
    if (recorder->phase != PHASE_NONE)
        stored_item_add(&items, (struct stored_item){POSITION_PHASE, recorder->phase == PHASE_ANSWER
                                                                         ? S("\"final_answer\"")
                                                                         : S("\"commentary\"")});
    if (!*recorder->incomplete) /* partial reasoning would be rejected, or mislead the model */
        buf_add(&items, buf_slice(&recorder->stage.held));
    if (items.size)
        carry_store(recorder->carry, calls, buf_slice(&items));
    buf_free(&items);
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct recorder *recorder = (struct recorder *)stage;
    switch (event->kind) {
    case TURN_REASONING_ITEM:
        *recorder->incomplete |= event->text.size == 0;
        stored_item_add(&recorder->stage.held, (struct stored_item){event->index, event->text});
        break;
    case TURN_TEXT:
        recorder->phase = MAX(recorder->phase, event->phase);
        break;
    case TURN_CALL:
        if (!recorder->legacy || event->index == 0)
            VEC_PUSH(&recorder->calls,
                     fingerprint_start(recorder->legacy ? S("") : event->label, event->text));
        break;
    case TURN_ARGUMENTS:
        if (event->index < recorder->calls.count)
            fingerprint_add_arguments(&recorder->calls.items[event->index], event->text);
        break;
    case TURN_END:
        if (recorder->calls.count)
            store_turn(recorder);
        break;
    default:
        break;
    }
    turn_pass(stage, event);
}

static void free_state(struct turn_stage *stage) {
    alloc_free(((struct recorder *)stage)->calls.items);
}

struct turn_stage *reasoning_recorder_new(struct carry *carry, bool legacy_functions,
                                          bool *incomplete) {
    struct recorder *recorder = alloc_bytes(sizeof *recorder);
    *recorder = (struct recorder){.stage = {.take = take, .free_state = free_state},
                                  .carry = carry,
                                  .legacy = legacy_functions};
    recorder->incomplete = incomplete;
    return &recorder->stage;
}
