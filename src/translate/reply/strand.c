#include "translate/reply/strand.h"

#include "base/utf8.h"
#include "json/write.h"

static const struct {
    enum turn_kind kind;
    const char *whole_key;
    const char *part_key;
} strands[] = {
    [STRAND_TEXT] = {TURN_TEXT, "text", "content_index"},
    [STRAND_REFUSAL] = {TURN_REFUSAL, "refusal", "content_index"},
    [STRAND_THINKING] = {TURN_REASONING, "text", "content_index"},
    [STRAND_SUMMARY] = {TURN_REASONING, "text", "summary_index"},
    [STRAND_ARGUMENTS] = {TURN_ARGUMENTS, "arguments", "content_index"},
};

static struct strand_state *state_of(struct item *item, enum strand strand) {
    return &item->strands[strand % 2];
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

/* `event` has the text; `opens_part` says that nothing of its part went before. */
static void send(struct items *items, struct item *item, enum strand strand,
                 const struct turn_event *event, bool opens_part) {
    struct strand_state *state = state_of(item, strand);
    if (event->text.size == 0)
        return;
    if (event->kind == TURN_REASONING) {
        if (state_of(item, strand + 1)->sent.bytes)
            return; /* its summary and its full text say the same */
        if (opens_part && items->reasoned)
            turn_pass(items->stage,
                      &(struct turn_event){.kind = TURN_REASONING, .text = S("\n\n")});
        items->reasoned = true;
    }
    state->sent.bytes += event->text.size;
    state->sent.characters += strand == STRAND_TEXT ? utf8_count(event->text) : 0;
    state->last_bytes = shift_in(state->last_bytes, event->text);
    turn_pass(items->stage, event);
}

/* Writes an entry's members in Chat's shape, and returns the size of its token. */
static size_t put_token(struct items *items, const json *entry, struct buf *out) {
    const json *token = json_get(entry, "token");
    const json *logprob = json_get(entry, "logprob");
    const json *bytes = json_get(entry, "bytes");
    json_open_object(out, NULL);
    json_put_raw(out, "token", json_kind(token) == JSON_STRING ? json_raw(token) : S("\"\""));
    json_put_compact(out, "logprob", logprob);
    if (json_kind(bytes) == JSON_ARRAY) {
        json_put_compact(out, "bytes", bytes);
        return json_count(bytes);
    }
    struct slice text = json_text(items->scratch, token);
    json_open_array(out, "bytes");
    for (size_t at = 0; at < text.size; at++)
        json_put_int(out, NULL, (unsigned char)text.data[at]);
    json_close_array(out);
    return text.size;
}

/* Passes on the entries of `holder` that lie past what was sent, counting from `*at`. */
static void send_logprobs(struct items *items, struct item *item, enum strand strand,
                          const json *holder, size_t *at) {
    if (!items->spec->logprobs || strand != STRAND_TEXT)
        return;
    size_t *sent = &state_of(item, strand)->sent.logprobs;
    struct buf text = {0};
    JSON_EACH(entry, json_get(holder, "logprobs")) {
        if ((*at)++ < *sent)
            continue;
        buf_clear(&text);
        size_t size = put_token(items, entry, &text);
        json_open_array(&text, "top_logprobs");
        JSON_EACH(other, json_get(entry, "top_logprobs")) {
            put_token(items, other, &text);
            json_close_object(&text);
        }
        buf_add_text(&text, "]}");
        struct turn_event event = event_of(item, TURN_LOGPROB, buf_slice(&text));
        event.size = size;
        ++*sent;
        turn_pass(items->stage, &event);
    }
    buf_free(&text);
}

struct progress strand_enter_part(struct item *item, enum strand strand, const json *event) {
    struct strand_state *state = state_of(item, strand);
    int64_t part = json_int(json_get(event, strands[strand].part_key), state->part);
    if (part != state->part) {
        state->part = part;
        state->before_part = state->sent;
    }
    return state->before_part;
}

bool strand_has_left_part(struct item *item, enum strand strand, const json *event) {
    int64_t current = state_of(item, strand)->part;
    return json_int(json_get(event, strands[strand].part_key), current) < current;
}

/* Decodes a delta. Servers that count in UTF-16 can cut an emoji in two; the halves are rejoined.
 */
static struct slice decode_delta(struct arena *scratch, struct strand_state *state,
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

void strand_delta(struct items *items, struct item *item, enum strand strand, const json *event) {
    struct strand_state *state = state_of(item, strand);
    bool opens_part = strand_enter_part(item, strand, event).bytes == state->sent.bytes;
    send_logprobs(items, item, strand, event, &(size_t){state->sent.logprobs});
    struct turn_event delta = event_of(
        item, strands[strand].kind, decode_delta(items->scratch, state, json_get(event, "delta")));
    delta.label = json_escaped(json_get(event, "obfuscation"));
    send(items, item, strand, &delta, opens_part);
}

void strand_cite(struct items *items, struct item *item, const json *annotation,
                 size_t characters) {
    struct turn_event event = event_of(item, TURN_CITATION, json_raw(annotation));
    event.size = characters;
    state_of(item, STRAND_TEXT)->sent.citations++;
    if (json_kind(annotation) == JSON_OBJECT)
        turn_pass(items->stage, &event);
}

/* Whether `seen`, the start of a whole text, ends as the deltas did. */
static bool continues_deltas(const struct strand_state *state, struct slice seen) {
    uint64_t mask = seen.size < sizeof mask ? (UINT64_C(1) << 8 * seen.size) - 1 : UINT64_MAX;
    return (state->last_bytes & mask) == shift_in(0, seen);
}

void strand_settle(struct items *items, struct item *item, enum strand strand, const json *part,
                   struct progress *at) {
    struct strand_state *state = state_of(item, strand);
    const json *whole = json_get(part, item->custom ? "input" : strands[strand].whole_key);
    /* A few servers give arguments as an object. */
    struct slice text =
        json_kind(whole) == JSON_OBJECT ? json_raw(whole) : json_text(items->scratch, whole);
    struct slice seen = slice_head(text, state->sent.bytes - MIN(at->bytes, state->sent.bytes));
    send_logprobs(items, item, strand, part, &at->logprobs);
    if (continues_deltas(state, seen)) {
        struct turn_event rest = event_of(item, strands[strand].kind, slice_skip(text, seen.size));
        rest.whole = true;
        send(items, item, strand, &rest, seen.size == 0);
    }
    *state->half_pair = '\0';
    at->bytes += text.size;
    if (strand != STRAND_TEXT)
        return;
    JSON_EACH(annotation, json_get(part, "annotations"))
        if (at->citations++ >= state->sent.citations)
            strand_cite(items, item, annotation, at->characters);
    if (json_next(part))
        at->characters += utf8_count(text);
}
