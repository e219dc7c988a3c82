#include "base/utf8.h"
#include "translate/reply/filters.h"

struct token_limit {
    struct turn_stage stage; /* holds the logprobs of the text that comes next */
    size_t left;
    bool ended;
};

/* Passes on up to `most` held logprobs. Returns how many, and adds their size to `*bytes`. */
static size_t release_logprobs(struct token_limit *limit, size_t most, size_t *bytes) {
    struct slice held = buf_slice(&limit->stage.held);
    size_t count = 0;
    for (struct turn_event event; count < most && turn_next_held(&held, &event); count++) {
        *bytes += event.size;
        turn_pass(&limit->stage, &event);
    }
    buf_drop(&limit->stage.held, limit->stage.held.size - held.size);
    return count;
}

static void take_text(struct token_limit *limit, const struct turn_event *event) {
    struct turn_event kept = *event;
    size_t bytes = 0;
    /* Text that came in one piece can be cut only where logprobs show its tokens. */
    size_t tokens =
        release_logprobs(limit, event->whole || !limit->left ? limit->left : SIZE_MAX, &bytes);
    limit->ended = !limit->left || limit->stage.held.size;
    if (limit->ended)
        kept.text = utf8_head(kept.text, bytes);
    else
        limit->left -= event->whole && tokens ? tokens : 1;
    if (kept.text.size)
        turn_pass(&limit->stage, &kept);
    if (limit->ended)
        turn_pass(&limit->stage,
                  &(struct turn_event){.kind = TURN_END, .finish = FINISH_LENGTH, .cut = true});
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct token_limit *limit = (struct token_limit *)stage;
    if (limit->ended && event->kind != TURN_CITATION)
        return;
    if (event->kind == TURN_LOGPROB) {
        turn_hold(&limit->stage.held, event);
    } else if (turn_is_text_or_refusal(event)) {
        take_text(limit, event);
    } else {
        if (event->kind == TURN_END)
            release_logprobs(limit, SIZE_MAX, &(size_t){0});
        turn_pass(stage, event);
    }
}

struct turn_stage *token_limit_new(size_t tokens) {
    struct token_limit *limit = alloc_bytes(sizeof *limit);
    *limit = (struct token_limit){.stage = {.take = take}, .left = tokens};
    return &limit->stage;
}
