/* The proxy has no tokenizer, so it cuts text only when the limit has certainly been exceeded. With
 * logprobs, the token count is exact. Without them, each word of a delta counts as one token, and
 * every delta as at least one. */
#include <ctype.h>

#include "base/utf8.h"
#include "translate/reply/filters.h"

enum { USUAL_TOKEN_LEN = 4 };

struct token_limit {
    struct turn_stage stage;
    size_t left; /* the tokens still allowed */
    /* The next three members describe the logprobs that have come for the upcoming text. */
    size_t logprob_bytes; /* the total size of those tokens that are within the limit */
    bool has_logprobs;
    bool logprobs_overflow;
    bool ended;
};

/* Returns the start of `text`, up to `*left` words, and subtracts the words taken from `*left`. A
 * text no longer than a usual token counts as one word, since a few tokenizers have tokens that
 * span a space. */
static struct slice take_words(struct slice text, size_t *left) {
    for (size_t at = 0; at < text.size; at++) {
        bool starts_word =
            at == 0 || (text.size > USUAL_TOKEN_LEN && text.data[at] == ' ' && at + 1 < text.size &&
                        !isspace((unsigned char)text.data[at - 1]) &&
                        !isspace((unsigned char)text.data[at + 1]));
        if (starts_word && *left == 0)
            return slice_head(text, at);
        *left -= starts_word;
    }
    return text;
}

static void take_text(struct token_limit *limit, const struct turn_event *event) {
    struct turn_event within = *event;
    if (limit->logprobs_overflow)
        within.text = utf8_head(event->text, limit->logprob_bytes);
    else if (!limit->has_logprobs)
        within.text = take_words(event->text, &limit->left);
    limit->ended = limit->logprobs_overflow || within.text.size < event->text.size;
    limit->has_logprobs = false;
    limit->logprob_bytes = 0;
    if (within.text.size)
        turn_pass(&limit->stage, &within);
    if (limit->ended)
        turn_pass(&limit->stage,
                  &(struct turn_event){.kind = TURN_END, .finish = FINISH_LENGTH, .cut = true});
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct token_limit *limit = (struct token_limit *)stage;
    if (limit->ended && event->kind != TURN_CITATION)
        return;
    if (turn_is_text_or_refusal(event)) {
        take_text(limit, event);
    } else if (event->kind == TURN_LOGPROB && limit->left == 0) {
        limit->logprobs_overflow = true;
    } else {
        if (event->kind == TURN_LOGPROB) {
            limit->left--;
            limit->logprob_bytes += event->size;
            limit->has_logprobs = true;
        }
        turn_pass(stage, event);
    }
}

struct turn_stage *token_limit_new(size_t tokens) {
    struct token_limit *limit = alloc_bytes(sizeof *limit);
    *limit = (struct token_limit){.stage = {.take = take}, .left = tokens};
    return &limit->stage;
}
