#include "base/utf8.h"
#include "translate/reply/filters.h"

static const size_t NOT_BEGUN = SIZE_MAX;

static void pass_text(struct layout *layout, const struct turn_event *event) {
    layout->characters += utf8_count(event->text);
    turn_pass(&layout->stage, event);
}

/* Where a message's text begins; its first call begins it. */
static size_t begin(struct layout *layout, size_t message) {
    while (layout->starts.count <= message)
        VEC_PUSH(&layout->starts, NOT_BEGUN);
    if (layout->starts.items[message] == NOT_BEGUN) {
        if (layout->characters)
            pass_text(layout, &(struct turn_event){.kind = TURN_TEXT, .text = S("\n\n")});
        layout->starts.items[message] = layout->characters;
    }
    return layout->starts.items[message];
}

void layout_take(struct turn_stage *stage, const struct turn_event *event) {
    struct layout *layout = (struct layout *)stage;
    if (!turn_is_of_message(event) || event->kind == TURN_REFUSAL) {
        turn_pass(stage, event);
        return;
    }
    if (layout->one_answer && layout->answered && event->index != layout->current)
        return;
    size_t start = begin(layout, event->index);
    if (event->kind == TURN_TEXT) {
        layout->current = event->index;
        layout->answered |= event->phase != PHASE_COMMENTARY;
        pass_text(layout, event);
    } else if (event->kind == TURN_CITATION) {
        struct turn_event moved = *event;
        moved.size += start;
        turn_pass(stage, &moved);
    } else {
        turn_pass(stage, event);
    }
}
