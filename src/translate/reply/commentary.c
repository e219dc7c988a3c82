#include "translate/reply/filters.h"

struct commentary {
    struct turn_stage stage; /* `stage.held` has the commentary's events */
    enum { COMMENTARY_HELD, COMMENTARY_DROPPED, COMMENTARY_SHOWN } state;
};

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct commentary *commentary = (struct commentary *)stage;
    bool undecided = commentary->state == COMMENTARY_HELD;
    if (turn_belongs_to_message(event) && event->phase == PHASE_COMMENTARY) {
        if (undecided)
            turn_hold(&commentary->stage.held, event);
        if (commentary->state != COMMENTARY_SHOWN)
            return;
    } else if (undecided && turn_is_text_or_refusal(event)) {
        buf_free(&commentary->stage.held);
        commentary->state = COMMENTARY_DROPPED;
    } else if (undecided && (event->kind == TURN_CALL || event->kind == TURN_END)) {
        turn_pass_held(stage);
        commentary->state = COMMENTARY_SHOWN;
    }
    turn_pass(stage, event);
}

struct turn_stage *commentary_filter_new(void) {
    struct commentary *commentary = alloc_bytes(sizeof *commentary);
    *commentary = (struct commentary){.stage = {.take = take}};
    return &commentary->stage;
}
