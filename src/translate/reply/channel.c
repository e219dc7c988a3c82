#include "translate/reply/channel.h"

#include "base/utf8.h"
#include "json/write.h"

static const struct {
    enum turn_kind kind;
    const char *whole_key; /* the member that holds a part's complete text */
    const char *part_key;  /* the member of an event that gives the part's index */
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

static bool is_json(const struct item *item, enum channel channel) {
    return channel == CHANNEL_ARGUMENTS && !item->custom;
}

static const json *whole_of(enum channel channel, bool custom, const json *part) {
    return json_get(part, custom ? "input" : channels[channel].whole_key);
}

static struct slice text_of(struct item_context *c, const struct item *item, enum channel channel,
                            const json *part) {
    const json *whole = whole_of(channel, item->custom, part);
    /* A few servers give arguments as an object. */
    return json_kind(whole) == JSON_OBJECT ? json_raw(whole) : json_text(c->scratch, whole);
}

bool channel_has_text(enum channel channel, bool custom, const json *part) {
    const json *whole = whole_of(channel, custom, part);
    return json_kind(whole) == JSON_OBJECT || json_escaped(whole).size;
}

enum channel channel_of_message_part(const json *part) {
    const json *type = json_get(part, "type");
    if (json_is(type, "refusal"))
        return CHANNEL_REFUSAL;
    return json_is(type, "reasoning_text") ? CHANNEL_REASONING : CHANNEL_TEXT;
}

/* Passes on the text in `event`. `opens_part` says that this is the first text of a part. */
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
    if (item->kind == ITEM_MESSAGE) {
        c->out_of_order |= item->index < c->latest_message;
        c->latest_message = *c->was_cut ? c->latest_message : item->index;
    }
    if (!*c->was_cut && !c->is_final)
        text_hash_add(&state->text_hash, event->text, is_json(item, channel));
    state->sent.bytes += event->text.size;
    state->sent.characters += channel == CHANNEL_TEXT ? utf8_count(event->text) : 0;
    turn_pass(c->stage, event);
}

/* Writes a logprob entry in Chat's shape, leaving the object open. Returns the token's size in
 * bytes. */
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

/* Passes on the logprobs in `holder`, skipping any already passed on. `*at` is the index, within
 * the channel, of the first logprob in `holder`, and is advanced past the last one. */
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

void channel_flush(struct item_context *c, struct item *item, enum channel channel) {
    struct channel_state *state = state_of(item, channel);
    struct turn_event opening = event_of(item, channels[channel].kind, state->opening);
    state->opening = S("");
    send(c, item, channel, &opening, false);
}

/* Makes `part` the channel's current part, and returns the position at which that part starts. */
static struct progress enter_part(struct item_context *c, struct item *item, enum channel channel,
                                  int64_t part) {
    struct channel_state *state = state_of(item, channel);
    if (part != state->part) {
        channel_flush(c, item, channel);
        state->part = part;
        state->before_part = state->sent;
        state->text_hash_before_part = state->text_hash;
    }
    return state->before_part;
}

static int64_t part_named_by(const json *event, struct item *item, enum channel channel) {
    return json_int(json_get(event, channels[channel].part_key), state_of(item, channel)->part);
}

void channel_open_part(struct item_context *c, struct item *item, enum channel channel,
                       int64_t index, const json *part) {
    struct channel_state *state = state_of(item, channel);
    if (channel_has_text(channel, item->custom, part) &&
        enter_part(c, item, channel, index).bytes == state->sent.bytes)
        state->opening = arena_copy(&c->kept, text_of(c, item, channel, part));
}

/* Decides, now that a delta has come, whether to pass on or discard the text held from an `added`
 * event. Some servers' deltas continue that text. Others repeat it, or replace it because it was a
 * placeholder such as {}. A wrong guess is caught when the complete text comes. */
static void settle_opening(struct item_context *c, struct item *item, enum channel channel,
                           struct slice delta) {
    struct channel_state *state = state_of(item, channel);
    struct slice opening = state->opening;
    if (slice_equal(slice_head(opening, delta.size), slice_head(delta, opening.size)) ||
        (is_json(item, channel) && json_parse(c->scratch, opening, NULL)))
        state->opening = S("");
    channel_flush(c, item, channel);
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
    struct progress start = enter_part(c, item, channel, part_named_by(event, item, channel));
    struct turn_event delta = event_of(item, channels[channel].kind,
                                       decode_delta(c->scratch, state, json_get(event, "delta")));
    delta.label = json_escaped(json_get(event, "obfuscation"));
    if (state->opening.size && delta.text.size)
        settle_opening(c, item, channel, delta.text);
    if (item->whole_source && delta.text.size && !*c->was_cut)
        state->agreement = DISAGREES; /* a delta after the text was declared complete */
    send_logprobs(c, item, channel, event, &(size_t){state->sent.logprobs});
    send(c, item, channel, &delta, start.bytes == state->sent.bytes);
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

/* Passes on the unsent rest of a complete `part`, which starts at `*at`, and moves `*at` to the
 * part's end. */
static void finish_part(struct item_context *c, struct item *item, enum channel channel,
                        const json *part, struct progress *at) {
    struct channel_state *state = state_of(item, channel);
    struct slice text = text_of(c, item, channel, part);
    size_t seen = state->sent.bytes - MIN(at->bytes, state->sent.bytes);
    send_logprobs(c, item, channel, part, &at->logprobs);
    if (text.size)
        state->opening = S("");
    if (state->agreement == AGREES) {
        struct turn_event rest = event_of(item, channels[channel].kind, slice_skip(text, seen));
        send(c, item, channel, &rest, seen == 0);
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

/* The channel's first part at or after `part`. A call counts as its own single part. */
static const json *find_part(const struct item *item, enum channel channel, const json *part) {
    while (part && item->kind == ITEM_MESSAGE && channel_of_message_part(part) != channel)
        part = json_next(part);
    return part;
}

static const json *next_part(const struct item *item, enum channel channel, const json *part) {
    return item->kind == ITEM_CALL ? NULL : find_part(item, channel, json_next(part));
}

static enum agreement compare_parts(struct item_context *c, struct item *item, enum channel channel,
                                    const json *first) {
    const struct text_hash *sent = &state_of(item, channel)->text_hash;
    if (sent->exact.size == 0)
        return AGREES;
    struct buf joined = {0};
    bool has_several = first && next_part(item, channel, first);
    for (const json *part = has_several ? first : NULL; part; part = next_part(item, channel, part))
        buf_add(&joined, text_of(c, item, channel, part));
    struct slice whole = has_several ? buf_slice(&joined) : text_of(c, item, channel, first);
    enum agreement agreement =
        text_hash_compare(sent, (struct text_hash){0}, whole, is_json(item, channel), *c->was_cut);
    buf_free(&joined);
    return agreement;
}

void channel_finish(struct item_context *c, struct item *item, enum channel channel,
                    const json *parts, bool blank) {
    struct channel_state *state = state_of(item, channel);
    const json *first = parts;
    if (item->kind != ITEM_CALL)
        first = find_part(item, channel, json_kind(parts) == JSON_ARRAY ? json_first(parts) : NULL);
    if (!blank) {
        state->agreement = compare_parts(c, item, channel, first);
        state->opening = S("");
    }
    struct progress at = {0};
    for (const json *part = first; part; part = next_part(item, channel, part))
        finish_part(c, item, channel, part, &at);
    channel_flush(c, item, channel);
}

void channel_done(struct item_context *c, struct item *item, enum channel channel,
                  const json *event) {
    struct channel_state *state = state_of(item, channel);
    int64_t part = part_named_by(event, item, channel);
    if (part < state->part)
        return; /* the stream has already moved on to a later part */
    struct progress at = enter_part(c, item, channel, part);
    struct slice text = text_of(c, item, channel, event);
    if (text.size) {
        enum agreement agreement =
            text_hash_compare(&state->text_hash, state->text_hash_before_part, text,
                              is_json(item, channel), *c->was_cut);
        state->agreement = MAX(state->agreement, agreement);
    }
    finish_part(c, item, channel, event, &at);
}

void channel_annotation(struct item_context *c, struct item *item, const json *event) {
    int64_t part = part_named_by(event, item, CHANNEL_TEXT);
    send_citation(c, item, json_get(event, "annotation"),
                  enter_part(c, item, CHANNEL_TEXT, part).characters);
}
