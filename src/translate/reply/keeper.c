#include "translate/reply/filters.h"

static void keep(struct keeper *keeper) {
    uint64_t calls = 0;
    VEC_EACH(call, &keeper->calls)
        calls = call_print_fold(calls, *call);
    struct buf notes = {0};
    if (keeper->phase != PHASE_NONE)
        note_add(&notes,
                 (struct note){NOTE_PHASE, keeper->phase == PHASE_ANSWER ? S("\"final_answer\"")
                                                                         : S("\"commentary\"")});
    if (!keeper->incomplete) /* a part of the reasoning would be refused, or mislead */
        buf_add(&notes, buf_slice(&keeper->thoughts));
    if (notes.size)
        carry_keep(keeper->carry, calls, buf_slice(&notes));
    buf_free(&notes);
}

void keeper_take(struct turn_stage *stage, const struct turn_event *event) {
    struct keeper *keeper = (struct keeper *)stage;
    switch (event->kind) {
    case TURN_THOUGHT:
        keeper->incomplete |= event->text.size == 0;
        note_add(&keeper->thoughts, (struct note){event->index, event->text});
        break;
    case TURN_TEXT:
        keeper->phase = MAX(keeper->phase, event->phase);
        break;
    case TURN_CALL:
        if (!keeper->legacy || event->index == 0)
            VEC_PUSH(&keeper->calls,
                     call_print_start(keeper->legacy ? S("") : event->label, event->text));
        break;
    case TURN_ARGUMENTS:
        if (event->index < keeper->calls.count)
            call_print_add_arguments(&keeper->calls.items[event->index], event->text);
        break;
    case TURN_END:
        if (keeper->calls.count)
            keep(keeper);
        break;
    default:
        break;
    }
    turn_pass(stage, event);
}
