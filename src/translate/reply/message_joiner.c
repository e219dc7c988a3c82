#include "base/utf8.h"
#include "translate/reply/filters.h"

struct joiner {
    struct turn_stage stage;
    bool first_answer_only;
    bool answered;
    size_t current;     /* the index of the message whose text came last */
    size_t characters;  /* the length of the content so far */
    VEC(size_t) starts; /* for each message, the offset of its text, or NOT_BEGUN */
};

static const size_t NOT_BEGUN = SIZE_MAX;
static const char BLANK_LINE[] = "\n\n";

static void pass_text(struct joiner *joiner, const struct turn_event *event) {
    joiner->characters += utf8_count(event->text);
    turn_pass(&joiner->stage, event);
}

/* The offset at which a message's text begins, or would begin if it came next. */
static size_t start_of(const struct joiner *joiner, size_t message) {
    if (message < joiner->starts.count && joiner->starts.items[message] != NOT_BEGUN)
        return joiner->starts.items[message];
    return joiner->characters ? joiner->characters + strlen(BLANK_LINE) : 0;
}

static void begin(struct joiner *joiner, size_t message) {
    size_t start = start_of(joiner, message);
    while (joiner->starts.count <= message)
        VEC_PUSH(&joiner->starts, NOT_BEGUN);
    joiner->starts.items[message] = start;
    if (start > joiner->characters)
        pass_text(joiner, &(struct turn_event){.kind = TURN_TEXT, .text = slice_of(BLANK_LINE)});
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct joiner *joiner = (struct joiner *)stage;
    if (!turn_belongs_to_message(event) || event->kind == TURN_REFUSAL) {
        turn_pass(stage, event);
        return;
    }
    if (joiner->first_answer_only && joiner->answered && event->index != joiner->current)
        return;
    if (event->kind == TURN_CITATION) {
        struct turn_event moved = *event;
        moved.size += start_of(joiner, event->index);
        turn_pass(stage, &moved);
        return;
    }
    begin(joiner, event->index);
    if (event->kind == TURN_TEXT) {
        joiner->current = event->index;
        joiner->answered |= event->phase != PHASE_COMMENTARY;
        pass_text(joiner, event);
    } else {
        turn_pass(stage, event);
    }
}

static void free_state(struct turn_stage *stage) {
    alloc_free(((struct joiner *)stage)->starts.items);
}

struct turn_stage *message_joiner_new(bool first_answer_only) {
    struct joiner *joiner = alloc_bytes(sizeof *joiner);
    *joiner = (struct joiner){.stage = {.take = take, .free_state = free_state},
                              .first_answer_only = first_answer_only};
    return &joiner->stage;
}
