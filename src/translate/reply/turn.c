#include "translate/reply/turn.h"

const char *finish_name(enum finish finish) {
    static const char *const names[FINISH_COUNT] = {"stop", "length", "tool_calls", "function_call",
                                                    "content_filter"};
    return names[finish];
}

void turn_hold(struct buf *held, const struct turn_event *event) {
    buf_add(held, (struct slice){(const char *)event, sizeof *event});
    buf_add(held, event->text);
    buf_add(held, event->label);
}

bool turn_next_held(struct slice *held, struct turn_event *event) {
    if (held->size == 0)
        return false;
    memcpy(event, held->data, sizeof *event);
    event->text.data = held->data + sizeof *event;
    event->label.data = event->text.data + event->text.size;
    *held = slice_skip(*held, sizeof *event + event->text.size + event->label.size);
    return true;
}

void turn_pass_held(struct turn_stage *stage) {
    struct slice held = buf_slice(&stage->held);
    for (struct turn_event event; turn_next_held(&held, &event);)
        turn_pass(stage, &event);
    buf_free(&stage->held);
}
