#include "translate/reply/channel.h"

#include "base/utf8.h"
#include "json/write.h"

static const struct {
    enum turn_kind kind;
    const char *whole_key; /* the member that has a part's whole text */
    const char *part_key;  /* the member of an event that says which part it is about */
} channels[] = {
    [CHANNEL_TEXT] = {TURN_TEXT, "text", "content_index"},
    [CHANNEL_REFUSAL] = {TURN_REFUSAL, "refusal", "content_index"},
    [CHANNEL_REASONING] = {TURN_REASONING, "text", "content_index"},
    [CHANNEL_SUMMARY] = {TURN_REASONING, "text", "summary_index"},
    [CHANNEL_ARGUMENTS] = {TURN_ARGUMENTS, "arguments", "content_index"},
};

static struct channel_state *state_of(struct item *item, enum channel channel) {
    bool is_secondary = channel == CHANNEL_REFUSAL || channel == CHANNEL_SUMMARY;
    return is_secondary ? &item->secondary : &item->primary;
}

static struct turn_event event_of(const struct item *item, enum turn_kind kind, struct slice text) {
    return (struct turn_event){.kind = kind,
                               .phase = item->phase,
                               .custom = item->custom,
                               .index = item->index,
                               .text = text};
}

static uint64_t shift_in(uint64_t last_bytes, struct slice text) {
    for (size_t at = text.size - MIN(text.size, sizeof last_bytes); at < text.size; at++)
        last_bytes = last_bytes << 8 | (unsigned char)text.data[at];
    return last_bytes;
}

/* Passes on the text in `event`. `opens_part` says that it is the first text of its part. */
static void send(struct item_context *c, struct item *item, enum channel channel,
                 const struct turn_event *event, bool opens_part) {
    struct channel_state *state = state_of(item, channel);
    if (event->text.size == 0)
        return;
    if (event->kind == TURN_REASONING) {
        /* An item's reasoning text and its summary overlap, so only the first to arrive is sent. */
        if ((channel == CHANNEL_SUMMARY ? item->primary : item->secondary).sent.bytes)
            return;
        if (opens_part && c->has_reasoning_text)
            turn_pass(c->stage, &(struct turn_event){.kind = TURN_REASONING, .text = S("\n\n")});
        c->has_reasoning_text = true;
    }
    c->has_text |= channel == CHANNEL_TEXT;
    state->sent.bytes += event->text.size;
    state->sent.characters += channel == CHANNEL_TEXT ? utf8_count(event->text) : 0;
    state->last_bytes = shift_in(state->last_bytes, event->text);
    turn_pass(c->stage, event);
}

/* Writes a logprob entry in Chat's shape, leaving the object open. Returns its token's size. */
static size_t put_token(struct item_context *c, const json *entry, struct buf *out) {
    const json *token = json_get(entry, "token");
    const json *logprob = json_get(entry, "logprob");
    const json *bytes = json_get(entry, "bytes");
    json_open_object(out, NULL);
    json_put_escaped(out, "token", json_escaped(token));
    json_put_compact(out, "logprob", logprob);
    if (json_kind(bytes) == JSON_ARRAY) {
        json_put_compact(out, "bytes", bytes);
        return json_count(bytes);
    }
    struct slice text = json_text(c->scratch, token);
    json_open_array(out, "bytes");
    for (size_t at = 0; at < text.size; at++)
        json_put_int(out, NULL, (unsigned char)text.data[at]);
    json_close_array(out);
    return text.size;
}

/* Passes on `holder`'s unsent logprobs. `*at` is the index of its first within the channel. */
static void send_logprobs(struct item_context *c, struct item *item, enum channel channel,
                          const json *holder, size_t *at) {
    if (!c->spec->logprobs || channel != CHANNEL_TEXT)
        return;
    size_t *sent = &state_of(item, channel)->sent.logprobs;
    struct buf text = {0};
    JSON_EACH(entry, json_get(holder, "logprobs")) {
        if ((*at)++ < *sent)
            continue;
        buf_clear(&text);
        size_t size = put_token(c, entry, &text);
        json_open_array(&text, "top_logprobs");
        JSON_EACH(other, json_get(entry, "top_logprobs")) {
            put_token(c, other, &text);
            json_close_object(&text);
        }
        buf_add_text(&text, "]}");
        struct turn_event event = event_of(item, TURN_LOGPROB, buf_slice(&text));
        event.size = size;
        ++*sent;
        c->has_logprobs = true;
        turn_pass(c->stage, &event);
    }
    buf_free(&text);
}

/* Moves on to the part that an event names, and returns the position at which that part starts. */
static struct progress enter_part(struct item *item, enum channel channel, const json *event) {
    struct channel_state *state = state_of(item, channel);
    int64_t part = json_int(json_get(event, channels[channel].part_key), state->part);
    if (part != state->part) {
        state->part = part;
        state->before_part = state->sent;
    }
    return state->before_part;
}

/* Decodes a delta, rejoining a surrogate pair that the server has split between two deltas. */
static struct slice decode_delta(struct arena *scratch, struct channel_state *state,
                                 const json *delta) {
    enum { ESCAPE = sizeof state->half_pair, ENCODED = 3 };
    struct slice escaped = json_escaped(delta);
    if (*state->half_pair && escaped.size) {
        char *joined = arena_alloc(scratch, ESCAPE + escaped.size);
        memcpy(mempcpy(joined, state->half_pair, ESCAPE), escaped.data, escaped.size);
        escaped = (struct slice){joined, ESCAPE + escaped.size};
        *state->half_pair = '\0';
    }
    struct slice text = json_unescape(scratch, escaped);
    if (text.size >= ENCODED && text.data[text.size - ENCODED] == '\xed' &&
        (text.data[text.size - 2] & 0xf0) == 0xa0) {
        memcpy(state->half_pair, escaped.data + escaped.size - ESCAPE, ESCAPE);
        text.size -= ENCODED;
    }
    return text;
}

void channel_delta(struct item_context *c, struct item *item, enum channel channel,
                   const json *event) {
    struct channel_state *state = state_of(item, channel);
    bool opens_part = enter_part(item, channel, event).bytes == state->sent.bytes;
    send_logprobs(c, item, channel, event, &(size_t){state->sent.logprobs});
    struct turn_event delta = event_of(item, channels[channel].kind,
                                       decode_delta(c->scratch, state, json_get(event, "delta")));
    delta.label = json_escaped(json_get(event, "obfuscation"));
    send(c, item, channel, &delta, opens_part);
}

/* `characters` is the length of the text before the annotation's part. */
static void send_citation(struct item_context *c, struct item *item, const json *annotation,
                          size_t characters) {
    struct turn_event event = event_of(item, TURN_CITATION, json_raw(annotation));
    event.size = characters;
    state_of(item, CHANNEL_TEXT)->sent.citations++;
    if (json_kind(annotation) == JSON_OBJECT)
        turn_pass(c->stage, &event);
}

/* Whether `seen`, the part of a whole text that the deltas covered, ends with the same bytes. */
static bool continues_deltas(const struct channel_state *state, struct slice seen) {
    uint64_t mask = seen.size < sizeof mask ? (UINT64_C(1) << 8 * seen.size) - 1 : UINT64_MAX;
    return (state->last_bytes & mask) == shift_in(0, seen);
}

void channel_finish_part(struct item_context *c, struct item *item, enum channel channel,
                         const json *part, struct progress *at) {
    struct channel_state *state = state_of(item, channel);
    const json *whole = json_get(part, item->custom ? "input" : channels[channel].whole_key);
    /* A few servers give arguments as an object. */
    struct slice text =
        json_kind(whole) == JSON_OBJECT ? json_raw(whole) : json_text(c->scratch, whole);
    struct slice seen = slice_head(text, state->sent.bytes - MIN(at->bytes, state->sent.bytes));
    send_logprobs(c, item, channel, part, &at->logprobs);
    if (continues_deltas(state, seen)) {
        struct turn_event rest =
            event_of(item, channels[channel].kind, slice_skip(text, seen.size));
        rest.whole = true;
        send(c, item, channel, &rest, seen.size == 0);
    }
    *state->half_pair = '\0';
    at->bytes += text.size;
    if (channel != CHANNEL_TEXT)
        return;
    JSON_EACH(annotation, json_get(part, "annotations"))
        if (at->citations++ >= state->sent.citations)
            send_citation(c, item, annotation, at->characters);
    if (json_next(part))
        at->characters += utf8_count(text);
}

void channel_done(struct item_context *c, struct item *item, enum channel channel,
                  const json *event) {
    int64_t current = state_of(item, channel)->part;
    if (json_int(json_get(event, channels[channel].part_key), current) < current)
        return; /* the stream has already moved on to a later part */
    struct progress at = enter_part(item, channel, event);
    channel_finish_part(c, item, channel, event, &at);
}

void channel_annotation(struct item_context *c, struct item *item, const json *event) {
    send_citation(c, item, json_get(event, "annotation"),
                  enter_part(item, CHANNEL_TEXT, event).characters);
}
