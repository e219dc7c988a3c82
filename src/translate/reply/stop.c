#include "translate/reply/filters.h"

/* The state of the stop-sequence filter. Offsets count bytes from the start of the content. */
struct stop {
    struct turn_stage stage; /* holds back `text`'s logprobs; `index` is each token's offset */
    size_t logprobs_passed;  /* bytes at the front of `stage.held` already passed on */
    size_t next_token;       /* the offset of the next logprob's token */
    const struct stop_pattern *patterns;
    size_t pattern_count;
    enum phase phase; /* of the latest text */
    bool found;
    size_t found_at;
    bool ended;
    size_t released;  /* the offset up to which text has been passed on */
    struct buf text;  /* the text after `released`, which may begin a stop sequence */
    size_t matched[]; /* for each pattern, how many of its bytes match the end of the text */
};

static size_t advance(const struct stop_pattern *pattern, size_t matched, char byte) {
    while (matched && pattern->text.data[matched] != byte)
        matched = pattern->fallback[matched - 1];
    return matched + (pattern->text.data[matched] == byte);
}

struct stop_pattern stop_pattern_make(struct arena *arena, struct slice text) {
    uint32_t *fallback = arena_alloc(arena, text.size * sizeof *fallback);
    struct stop_pattern pattern = {text, fallback};
    fallback[0] = 0;
    for (size_t at = 1; at < text.size; at++)
        fallback[at] = (uint32_t)advance(&pattern, fallback[at - 1], text.data[at]);
    return pattern;
}

/* Continues a search into `text`. Returns the offset at which the match ends, or `text.size` if
 * there is no complete match. */
static size_t search(const struct stop_pattern *pattern, size_t *matched, struct slice text) {
    const char *at = text.data;
    const char *end = at + text.size;
    while (at < end && *matched < pattern->text.size) {
        if (*matched == 0 && !(at = memchr(at, pattern->text.data[0], (size_t)(end - at))))
            return text.size;
        *matched = advance(pattern, *matched, *at++);
    }
    return (size_t)(at - text.data);
}

/* Passes on the held text before offset `end`, with the logprobs of the tokens that begin in that
 * text. */
static void release(struct stop *stop, size_t end, struct slice padding) {
    struct slice rest = slice_skip(buf_slice(&stop->stage.held), stop->logprobs_passed);
    struct slice after = rest;
    for (struct turn_event event; turn_next_held(&after, &event) && event.index < end; rest = after)
        turn_pass(&stop->stage, &event);
    stop->logprobs_passed = stop->stage.held.size - rest.size;
    if (stop->logprobs_passed >= rest.size) { /* compacting at every token would be quadratic */
        buf_drop(&stop->stage.held, stop->logprobs_passed);
        stop->logprobs_passed = 0;
    }
    struct slice text = slice_head(buf_slice(&stop->text), end - stop->released);
    if (text.size)
        turn_pass(&stop->stage,
                  &(struct turn_event){
                      .kind = TURN_TEXT, .phase = stop->phase, .text = text, .label = padding});
    stop->released += text.size;
    buf_drop(&stop->text, text.size);
}

static void end_at_match(struct stop *stop) {
    release(stop, stop->found_at, S(""));
    stop->ended = true;
    turn_pass(&stop->stage,
              &(struct turn_event){.kind = TURN_END, .finish = FINISH_STOP, .cut = true});
}

/* The match that begins first wins. So a match is not final while another sequence, which began
 * earlier, is still partly matched. */
static void take_text(struct stop *stop, const struct turn_event *event) {
    size_t start = stop->released + stop->text.size;
    size_t undecided_from = stop->next_token = start + event->text.size;
    buf_add(&stop->text, event->text);
    stop->phase = event->phase;
    for (size_t at = 0; at < stop->pattern_count; at++) {
        const struct stop_pattern *pattern = &stop->patterns[at];
        size_t *matched = &stop->matched[at];
        if (*matched == pattern->text.size)
            continue;
        size_t begins = start + search(pattern, matched, event->text);
        begins -= *matched;
        if (*matched < pattern->text.size) {
            undecided_from = MIN(undecided_from, begins);
        } else if (!stop->found || begins < stop->found_at) {
            stop->found = true;
            stop->found_at = begins;
        }
    }
    if (stop->found && stop->found_at <= undecided_from)
        end_at_match(stop);
    else
        release(stop, undecided_from, event->label);
}

/* A tool call or the end of the turn follows, so a partial match cannot be completed. */
static void close_text(struct stop *stop) {
    if (stop->found)
        end_at_match(stop);
    else
        release(stop, SIZE_MAX, S(""));
    memset(stop->matched, 0, stop->pattern_count * sizeof *stop->matched);
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct stop *stop = (struct stop *)stage;
    if (!stop->ended && (event->kind == TURN_CALL || event->kind == TURN_END))
        close_text(stop);
    if (stop->ended && event->kind != TURN_CITATION)
        return;
    if (event->kind == TURN_TEXT) {
        take_text(stop, event);
    } else if (event->kind == TURN_LOGPROB) {
        struct turn_event placed = *event;
        placed.index = stop->next_token;
        stop->next_token += event->size;
        turn_hold(&stop->stage.held, &placed);
    } else {
        turn_pass(stage, event);
    }
}

static void free_state(struct turn_stage *stage) {
    buf_free(&((struct stop *)stage)->text);
}

struct turn_stage *stop_filter_new(const struct stop_pattern *patterns, size_t count) {
    struct stop *stop = alloc_zeroed(sizeof *stop + count * sizeof *stop->matched);
    *stop = (struct stop){.stage = {.take = take, .free_state = free_state},
                          .patterns = patterns,
                          .pattern_count = count};
    return &stop->stage;
}
