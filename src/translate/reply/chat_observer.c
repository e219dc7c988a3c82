/* A full parser would have to hold a whole object, and would cost more than the relaying itself. So
 * this scanner follows only the nesting and the keys, and can pause at any byte. */
#include "translate/reply/chat_observer.h"

#include <endian.h>

/* Where a value is in a completion or a chunk. */
enum place {
    ELSEWHERE,
    ROOT,
    CHOICES,
    CHOICE,
    MESSAGE,
    USAGE,
    PROMPT_DETAILS,
    COMPLETION_DETAILS,
    ID,
    MODEL,
    INDEX,
    FINISH_REASON,
    OUTPUT,
    REFUSAL,
    PROMPT_TOKENS,
    COMPLETION_TOKENS,
    TOTAL_TOKENS,
    CACHED_TOKENS,
    CACHE_WRITE_TOKENS,
    REASONING_TOKENS,
};

enum { MAX_MEMBERS = 7 };

static const struct member {
    struct slice key;
    enum place place;
} members[][MAX_MEMBERS + 1] = {
    [ROOT] = {{SLICE_INIT("id"), ID},
              {SLICE_INIT("model"), MODEL},
              {SLICE_INIT("choices"), CHOICES},
              {SLICE_INIT("usage"), USAGE}},
    [CHOICE] = {{SLICE_INIT("index"), INDEX},
                {SLICE_INIT("delta"), MESSAGE},
                {SLICE_INIT("message"), MESSAGE},
                {SLICE_INIT("finish_reason"), FINISH_REASON}},
    [MESSAGE] = {{SLICE_INIT("content"), OUTPUT},
                 {SLICE_INIT("refusal"), REFUSAL},
                 {SLICE_INIT("tool_calls"), OUTPUT},
                 {SLICE_INIT("function_call"), OUTPUT},
                 {SLICE_INIT("reasoning_content"), OUTPUT},
                 {SLICE_INIT("reasoning"), OUTPUT},
                 {SLICE_INIT("audio"), OUTPUT}},
    [USAGE] = {{SLICE_INIT("prompt_tokens"), PROMPT_TOKENS},
               {SLICE_INIT("completion_tokens"), COMPLETION_TOKENS},
               {SLICE_INIT("total_tokens"), TOTAL_TOKENS},
               {SLICE_INIT("prompt_tokens_details"), PROMPT_DETAILS},
               {SLICE_INIT("completion_tokens_details"), COMPLETION_DETAILS}},
    [PROMPT_DETAILS] = {{SLICE_INIT("cached_tokens"), CACHED_TOKENS},
                        {SLICE_INIT("cache_write_tokens"), CACHE_WRITE_TOKENS}},
    [COMPLETION_DETAILS] = {{SLICE_INIT("reasoning_tokens"), REASONING_TOKENS}},
};

/* How a choice ended, in one byte: its `enum finish` plus one (0 for none), and a refusal bit. */
enum { FINISH_BITS = 0x7f, REFUSED = 0x80 };

static enum place container_of(const struct chat_document *d) {
    return d->depth ? d->places[d->depth - 1] : ELSEWHERE;
}

static struct slice token_of(const struct chat_document *d) {
    return (struct slice){d->token, d->token_size};
}

static enum place place_of_key(enum place container, struct slice key) {
    if (container >= COUNT_OF(members))
        return ELSEWHERE;
    const struct member *member = members[container];
    while (member->place && !slice_equal(member->key, key))
        member++;
    return member->place;
}

static void end_string(struct chat_observer *observer) {
    struct chat_document *d = &observer->document;
    if (d->token_size == 0)
        return;
    if (d->member == OUTPUT || d->member == REFUSAL || container_of(d) == OUTPUT)
        observer->has_output = true;
    if (d->member == ID || d->member == MODEL)
        summary_set_text(d->member == ID ? observer->summary.id : observer->summary.model,
                         token_of(d));
    if (d->member == REFUSAL)
        d->choice_ending |= REFUSED;
    for (unsigned finish = 0; d->member == FINISH_REASON && finish < FINISH_COUNT; finish++)
        if (slice_is(token_of(d), finish_name(finish)))
            d->choice_ending = (uint8_t)((d->choice_ending & REFUSED) | (finish + 1));
}

/* Consumes more of a string, including the closing quote if present. Returns the position after the
 * consumed bytes. */
static const char *take_string(struct chat_observer *observer, const char *at, const char *end) {
    struct chat_document *d = &observer->document;
    const char *start = at;
    for (at += d->escaped, d->escaped = false; at < end; at++) {
        const char *from = at;
        const char *quote = memchr(at, '"', (size_t)(end - at));
        const char *backslashes = at = quote ? quote : end;
        while (backslashes > from && backslashes[-1] == '\\')
            backslashes--;
        bool escaped = (at - backslashes) % 2;
        d->escaped = escaped && !quote;
        if (!escaped || !quote)
            break;
    }
    d->in_string = at == end;
    if (d->ignored_depth == 0) {
        size_t size = MIN((size_t)(at - start), sizeof d->token - d->token_size);
        memcpy(d->token + d->token_size, start, size);
        d->token_size += (uint8_t)size;
        if (!d->in_string)
            end_string(observer);
    }
    return d->in_string ? end : at + 1;
}

/* A comma or a closing bracket has come, so a number that was being read is complete. */
static void end_value(struct chat_document *d) {
    int64_t *const counts[] = {&d->usage.prompt, &d->usage.completion,  &d->usage.total,
                               &d->usage.cached, &d->usage.cache_write, &d->usage.reasoning};
    uint64_t number = 0;
    if (d->member == INDEX && slice_to_uint(token_of(d), &number))
        d->choice_index = MIN(number, MAX_CHOICES);
    if (d->member >= PROMPT_TOKENS && slice_to_uint(token_of(d), &number) &&
        number < MAX_TOKEN_COUNT)
        *counts[d->member - PROMPT_TOKENS] = (int64_t)number;
    d->member = ELSEWHERE;
    d->token_size = 0;
}

static void open_container(struct chat_observer *observer) {
    struct chat_document *d = &observer->document;
    enum place outer = container_of(d);
    enum place place = d->depth == 0 ? ROOT : outer == CHOICES ? CHOICE : d->member;
    observer->has_output |= outer == OUTPUT;
    d->member = ELSEWHERE;
    if (place == ELSEWHERE || d->depth == OBSERVED_DEPTH) {
        d->ignored_depth = 1;
        return;
    }
    d->places[d->depth++] = (uint8_t)place;
    if (place == USAGE)
        d->usage = (struct usage){UNKNOWN_TOKENS, UNKNOWN_TOKENS, UNKNOWN_TOKENS,
                                  UNKNOWN_TOKENS, UNKNOWN_TOKENS, UNKNOWN_TOKENS};
}

static void end_choice(struct chat_observer *observer) {
    struct chat_document *d = &observer->document;
    if (d->choice_index < MAX_CHOICES) {
        uint8_t *ending = &observer->endings[d->choice_index];
        *ending = (d->choice_ending & FINISH_BITS ? *ending & REFUSED : *ending) | d->choice_ending;
    }
    d->choice_ending = 0;
    d->choice_index++; /* for a server that gives no indexes */
}

/* Some servers give running totals on every chunk, so each usage replaces the one before. */
static void end_usage(struct chat_observer *observer) {
    struct usage usage = observer->document.usage;
    if (usage.prompt == UNKNOWN_TOKENS || usage.completion == UNKNOWN_TOKENS)
        return;
    if (usage.total == UNKNOWN_TOKENS)
        usage.total = usage.prompt + usage.completion;
    observer->summary.usage = usage;
    observer->summary.has_usage = true;
}

static void close_container(struct chat_observer *observer) {
    struct chat_document *d = &observer->document;
    end_value(d);
    if (container_of(d) == CHOICE)
        end_choice(observer);
    else if (container_of(d) == USAGE)
        end_usage(observer);
    if (d->depth)
        d->depth--;
}

static void take_byte(struct chat_observer *observer, char byte) {
    struct chat_document *d = &observer->document;
    bool opens = byte == '{' || byte == '[';
    bool closes = byte == '}' || byte == ']';
    if (byte == '"') {
        d->in_string = true;
        d->token_size = 0;
    } else if (d->ignored_depth) {
        d->ignored_depth = d->ignored_depth + opens - closes;
    } else if (byte == ':') {
        d->member = (uint8_t)place_of_key(container_of(d), token_of(d));
        d->token_size = 0;
    } else if (byte == ',') {
        end_value(d);
    } else if (opens) {
        open_container(observer);
    } else if (closes) {
        close_container(observer);
    } else if (d->member && byte > ' ' && d->token_size < sizeof d->token) {
        d->token[d->token_size++] = byte;
    }
}

static void take_json(struct chat_observer *observer, struct slice text) {
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        if (observer->document.in_string)
            at = take_string(observer, at, end);
        else
            take_byte(observer, *at++);
    }
}

/* Whether the quote at `text[at]` may end one of the keys "finish_reason", "usage" and "refusal",
 * and the key's value is not null. Quotes in the model's text are escaped, so they never match. */
static bool may_end_notable_key(struct slice text, size_t at) {
    struct slice key_end = {text.data + at - 3, 4};
    return (slice_is(key_end, "son\"") || slice_is(key_end, "age\"") ||
            slice_is(key_end, "sal\"")) &&
           !slice_starts_with(slice_skip(text, at), "\":null");
}

/* The offset of the first quote for which may_end_notable_key() holds, or `text.size`. Tests
 * sixteen bytes at a time. */
static size_t find_notable_key(struct slice text) {
    typedef char block __attribute__((vector_size(16), aligned(1), may_alias));
    size_t at = 3;
    for (; at + sizeof(block) <= text.size; at += sizeof(block)) {
        block third_before = *(const block *)(text.data + at - 3);
        block hits = (block)((*(const block *)(text.data + at) == '"') &
                             ((third_before == 's') | (third_before == 'a')));
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        for (size_t half = 0; half < 2; half++)
            for (uint64_t bits = le64toh(halves[half]) & 0x0101010101010101U; bits;
                 bits &= bits - 1) {
                size_t quote = at + 8 * half + (size_t)__builtin_ctzll(bits) / 8;
                if (may_end_notable_key(text, quote))
                    return quote;
            }
    }
    while (at < text.size && !(text.data[at] == '"' && may_end_notable_key(text, at)))
        at++;
    return MIN(at, text.size);
}

/* Skips whole events, up to the first that may affect the summary. Most events are skipped. */
static struct slice skip_plain_events(struct slice events) {
    for (size_t end = find_notable_key(events); end >= 2; end--) {
        struct slice pair = {events.data + end - 2, 2};
        if (slice_is(pair, "\n\n") || slice_is(pair, "\n\r") || slice_is(pair, "\r\r"))
            return slice_skip(events, end);
    }
    return events;
}

/* Takes a line, or a piece of one, without its line end. */
static void take_line(struct chat_observer *observer, struct slice piece) {
    static const char field[] = "data:";
    observer->in_event |= piece.size > 0;
    for (; piece.size && observer->line_size < strlen(field); piece = slice_skip(piece, 1))
        observer->is_other_line |= piece.data[0] != field[observer->line_size++];
    if (!observer->is_other_line)
        take_json(observer, piece);
}

static void end_line(struct chat_observer *observer) {
    if (observer->line_size == 0) {
        observer->document = (struct chat_document){0};
        observer->in_event = false;
    }
    observer->line_size = 0;
    observer->is_other_line = false;
}

static void take_events(struct chat_observer *observer, struct slice bytes) {
    while (bytes.size) {
        if (observer->after_cr)
            slice_take_prefix(&bytes, "\n");
        if (observer->has_output && !observer->in_event)
            bytes = skip_plain_events(bytes);
        size_t size = sse_find_line_end(bytes);
        take_line(observer, slice_head(bytes, size));
        observer->after_cr = size < bytes.size && bytes.data[size] == '\r';
        if (size < bytes.size)
            end_line(observer);
        bytes = slice_skip(bytes, size + 1);
    }
}

void chat_observer_feed(struct chat_observer *observer, struct slice bytes) {
    if (observer->form == BODY_UNDECIDED)
        observer->form = body_form_of(&bytes);
    if (observer->form == BODY_OBJECT)
        take_json(observer, bytes);
    else
        take_events(observer, bytes);
}

void chat_observer_summarise(const struct chat_observer *observer, struct reply_summary *summary) {
    *summary = observer->summary;
    for (size_t at = 0; at < MAX_CHOICES; at++) {
        unsigned finish = observer->endings[at] & FINISH_BITS;
        if (finish) {
            summary->finishes[finish - 1]++;
            summary->refusals += observer->endings[at] >= REFUSED;
        }
    }
}
