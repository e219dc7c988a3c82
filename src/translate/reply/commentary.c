#include "translate/reply/filters.h"

static void release(struct commentary *commentary) {
    struct slice held = buf_slice(&commentary->held);
    for (struct turn_event event; turn_unhold(&held, &event);)
        turn_pass(&commentary->stage, &event);
    buf_free(&commentary->held);
    commentary->state = COMMENTARY_SHOWN;
}

void commentary_take(struct turn_stage *stage, const struct turn_event *event) {
    struct commentary *commentary = (struct commentary *)stage;
    bool undecided = commentary->state == COMMENTARY_HELD;
    if (turn_is_of_message(event) && event->phase == PHASE_COMMENTARY) {
        if (undecided)
            turn_hold(&commentary->held, event);
        if (commentary->state != COMMENTARY_SHOWN)
            return;
    } else if (undecided && turn_is_speech(event)) {
        buf_free(&commentary->held);
        commentary->state = COMMENTARY_DROPPED;
    } else if (undecided && (event->kind == TURN_CALL || event->kind == TURN_END)) {
        release(commentary);
    }
    turn_pass(stage, event);
}
