#include "base/utf8.h"
#include "translate/reply/filters.h"

static const size_t NOT_BEGUN = SIZE_MAX;
static const char BLANK_LINE[] = "\n\n";

static void pass_text(struct layout *layout, const struct turn_event *event) {
    layout->characters += utf8_count(event->text);
    turn_pass(&layout->stage, event);
}

/* Where a message's text begins, or would if it came next. */
static size_t start_of(const struct layout *layout, size_t message) {
    if (message < layout->starts.count && layout->starts.items[message] != NOT_BEGUN)
        return layout->starts.items[message];
    return layout->characters ? layout->characters + strlen(BLANK_LINE) : 0;
}

static void begin(struct layout *layout, size_t message) {
    size_t start = start_of(layout, message);
    while (layout->starts.count <= message)
        VEC_PUSH(&layout->starts, NOT_BEGUN);
    layout->starts.items[message] = start;
    if (start > layout->characters)
        pass_text(layout, &(struct turn_event){.kind = TURN_TEXT, .text = slice_of(BLANK_LINE)});
}

void layout_take(struct turn_stage *stage, const struct turn_event *event) {
    struct layout *layout = (struct layout *)stage;
    if (!turn_is_of_message(event) || event->kind == TURN_REFUSAL) {
        turn_pass(stage, event);
        return;
    }
    if (layout->one_answer && layout->answered && event->index != layout->current)
        return;
    if (event->kind == TURN_CITATION) {
        struct turn_event moved = *event;
        moved.size += start_of(layout, event->index);
        turn_pass(stage, &moved);
        return;
    }
    begin(layout, event->index);
    if (event->kind == TURN_TEXT) {
        layout->current = event->index;
        layout->answered |= event->phase != PHASE_COMMENTARY;
        pass_text(layout, event);
    } else {
        turn_pass(stage, event);
    }
}
