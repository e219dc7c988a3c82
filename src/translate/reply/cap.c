#include "base/utf8.h"
#include "translate/reply/filters.h"

/* Passes on at most `most` of the waiting logprobs, and says how many and how much text they cover.
 */
static size_t release_logprobs(struct cap *cap, size_t most, size_t *bytes) {
    struct slice held = buf_slice(&cap->logprobs);
    size_t count = 0;
    for (struct turn_event event; count < most && turn_unhold(&held, &event); count++) {
        *bytes += event.size;
        turn_pass(&cap->stage, &event);
    }
    buf_drop(&cap->logprobs, cap->logprobs.size - held.size);
    return count;
}

static void take_speech(struct cap *cap, const struct turn_event *event) {
    struct turn_event kept = *event;
    size_t bytes = 0;
    /* Text that came in one piece can be cut only where logprobs show its tokens. */
    size_t tokens =
        release_logprobs(cap, event->whole || !cap->left ? cap->left : SIZE_MAX, &bytes);
    cap->ended = !cap->left || cap->logprobs.size;
    if (cap->ended)
        kept.text = utf8_head(kept.text, bytes);
    else
        cap->left -= event->whole && tokens ? tokens : 1;
    if (kept.text.size)
        turn_pass(&cap->stage, &kept);
    if (cap->ended)
        turn_pass(&cap->stage, &(struct turn_event){.kind = TURN_END, .finish = FINISH_LENGTH});
}

void cap_take(struct turn_stage *stage, const struct turn_event *event) {
    struct cap *cap = (struct cap *)stage;
    if (cap->ended && event->kind != TURN_CITATION)
        return;
    if (event->kind == TURN_LOGPROB) {
        turn_hold(&cap->logprobs, event);
    } else if (turn_is_speech(event)) {
        take_speech(cap, event);
    } else {
        if (event->kind == TURN_END)
            release_logprobs(cap, SIZE_MAX, &(size_t){0});
        turn_pass(stage, event);
    }
}
