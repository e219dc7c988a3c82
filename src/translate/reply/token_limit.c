/* The proxy has no tokenizer. It counts tokens by logprobs where they come; else by usage, in
 * proportion to bytes; else by words, of which a text never has more than it has tokens. A delta is
 * usually one token, and is passed on at once. Other text waits for the usage. */
#include <ctype.h>

#include "base/utf8.h"
#include "translate/reply/filters.h"

enum { USUAL_TOKEN_LEN = 4, MAX_TOKEN_LEN = 32, MAX_ONE_WORD_ANSWER_LEN = 12 };

static const size_t NO_USAGE = SIZE_MAX;

struct token_limit {
    struct turn_stage stage; /* holds the next text's logprobs; while waiting, all events */
    size_t limit;
    bool streams;
    size_t left;       /* tokens */
    size_t passed;     /* bytes */
    bool has_logprobs; /* for the next text */
    bool waiting;
    size_t held_words;
    bool ended;
};

/* The start of a text that has at most `*words` words. Sets `*words` to how many it has. A text
 * no longer than a usual token is one word, since a few tokenizers have tokens that span a space.
 */
static struct slice head_words(struct slice text, size_t *words) {
    size_t most = *words;
    size_t end = *words = most > 0;
    for (; end && end < text.size; end++) {
        bool starts_word = text.size > USUAL_TOKEN_LEN && text.data[end] == ' ' &&
                           end + 1 < text.size && !isspace((unsigned char)text.data[end - 1]) &&
                           !isspace((unsigned char)text.data[end + 1]);
        if (starts_word && *words == most)
            break;
        *words += starts_word;
    }
    return slice_head(text, end);
}

/* Usage counts a few tokens that frame the message, which would make a classifier's "Yes" a "Y".
 * So an answer keeps at least a short first word, or else its first character. */
static size_t least_answer(struct slice text) {
    size_t letters = 0;
    while (letters < text.size && letters <= MAX_ONE_WORD_ANSWER_LEN &&
           isalpha((unsigned char)text.data[letters]))
        letters++;
    return letters && letters <= MAX_ONE_WORD_ANSWER_LEN ? letters : utf8_char_size(text);
}

/* The logprobs that precede a text. */
struct logprob_run {
    size_t tokens; /* within the limit */
    size_t bytes;
    bool overflows;
};

static void release_text(struct token_limit *limit, struct turn_event event, struct logprob_run run,
                         size_t allowed_bytes) {
    size_t size = event.text.size;
    if (run.overflows) {
        event.text = utf8_head(event.text, run.bytes);
    } else if (run.tokens == 0 && allowed_bytes != NO_USAGE) {
        size_t least = limit->passed ? limit->passed : least_answer(event.text);
        event.text = utf8_head(event.text, MAX(allowed_bytes, least) - limit->passed);
    } else if (run.tokens == 0) {
        run.tokens = limit->left;
        event.text = head_words(event.text, &run.tokens);
    }
    limit->left -= run.tokens;
    limit->passed += event.text.size;
    limit->ended = run.overflows || event.text.size < size;
    if (event.text.size)
        turn_pass(&limit->stage, &event);
    if (limit->ended)
        turn_pass(&limit->stage,
                  &(struct turn_event){.kind = TURN_END, .finish = FINISH_LENGTH, .cut = true});
}

/* Passes on the held events up to the limit, and their citations in any case. */
static void release(struct token_limit *limit, size_t allowed_bytes) {
    struct slice held = buf_slice(&limit->stage.held);
    struct logprob_run run = {0};
    for (struct turn_event event; turn_next_held(&held, &event);) {
        if (limit->ended && event.kind != TURN_CITATION)
            continue;
        if (turn_is_text_or_refusal(&event)) {
            release_text(limit, event, run, allowed_bytes);
            run = (struct logprob_run){0};
        } else if (event.kind != TURN_LOGPROB) {
            turn_pass(&limit->stage, &event);
        } else if (run.tokens < limit->left) {
            run.tokens++;
            run.bytes += event.size;
            turn_pass(&limit->stage, &event);
        } else {
            run.overflows = true;
        }
    }
    buf_clear(&limit->stage.held);
}

static void take_text(struct token_limit *limit, const struct turn_event *event) {
    size_t words = SIZE_MAX;
    head_words(event->text, &words);
    bool is_one_token = !event->whole && words == 1 && event->text.size <= MAX_TOKEN_LEN;
    bool surely_fits = event->text.size <= limit->left;
    limit->waiting |= !limit->has_logprobs && !is_one_token && !(limit->streams && surely_fits);
    limit->has_logprobs = false;
    turn_hold(&limit->stage.held, event);
    /* If deltas go on past the limit, the usage may be a long way off. */
    if (!limit->waiting || (!event->whole && limit->held_words >= limit->left))
        release(limit, NO_USAGE);
    else
        limit->held_words += words;
}

/* How many bytes of text the limit allows, by the usage that the end of a turn gives. */
static size_t bytes_allowed_by(const struct turn_event *end, size_t limit) {
    size_t tokens =
        MIN(end->visible_tokens, end->visible_bytes); /* a token has at least one byte */
    if (tokens == 0)
        return NO_USAGE;
    return tokens <= limit ? end->visible_bytes
                           : (size_t)((double)end->visible_bytes * (double)limit / (double)tokens);
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct token_limit *limit = (struct token_limit *)stage;
    if (event->kind == TURN_END && !limit->ended)
        release(limit, bytes_allowed_by(event, limit->limit));
    if (limit->ended) {
        if (event->kind == TURN_CITATION)
            turn_pass(stage, event);
    } else if (turn_is_text_or_refusal(event)) {
        take_text(limit, event);
    } else if (event->kind == TURN_LOGPROB || (limit->waiting && turn_may_be_held(event))) {
        limit->has_logprobs |= event->kind == TURN_LOGPROB;
        turn_hold(&stage->held, event);
    } else {
        turn_pass(stage, event);
    }
}

struct turn_stage *token_limit_new(size_t tokens, bool streams) {
    struct token_limit *limit = alloc_bytes(sizeof *limit);
    *limit = (struct token_limit){
        .stage = {.take = take}, .limit = tokens, .streams = streams, .left = tokens};
    return &limit->stage;
}
