#include "unit/translate/server.h"

#include "base/utf8.h"
#include "unit/random.h"
#include "json/write.h"

struct server {
    struct dialect dialect;
    struct buf *out;
    struct arena arena;
    struct buf data; /* of the open event */
    struct buf type;
    size_t events;
    size_t item;
};

/* The event names and JSON keys of one text channel. */
struct channel {
    const char *events;
    const char *whole_key;
    const char *index_key;
};

struct dialect dialect_at_random(uint64_t *seed) {
    struct dialect dialect = {0};
    dialect.ids = (unsigned)random_below(seed, ID_STYLES);
    /* With changing ids, only an index can say which item is meant. */
    dialect.indexes =
        (unsigned)random_below(seed, dialect.ids == IDS_CHANGING ? INDEXES_ABSENT : INDEX_STYLES);
    dialect.omits = (unsigned)random_below(seed, OMISSIONS);
    dialect.lines = (unsigned)random_below(seed, LINE_ENDS);
    dialect.nameless = random_below(seed, 2);
    dialect.comments = random_below(seed, 2);
    dialect.multi_line = random_below(seed, 2);
    return dialect;
}

static void put_line(struct server *s, const char *field, struct slice value) {
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    buf_printf(s->out, "%s%.*s%s", field, SLICE_ARGS(value), ends[s->dialect.lines]);
}

static void open_event(struct server *s, const char *subject, const char *verb) {
    buf_clear(&s->type);
    buf_printf(&s->type, "response%s.%s", subject, verb);
    buf_set(&s->data, S("{"));
    json_put_string(&s->data, "type", buf_slice(&s->type));
    json_put_int(&s->data, "sequence_number", (int64_t)s->events++);
}

static void close_event(struct server *s) {
    json_close_object(&s->data);
    if (!s->dialect.nameless)
        put_line(s, "event: ", buf_slice(&s->type));
    if (s->dialect.multi_line)
        put_line(s, "data:", S("{"));
    if (s->dialect.comments)
        put_line(s, ": ", S("data: still here"));
    put_line(s, "data: ", slice_skip(buf_slice(&s->data), s->dialect.multi_line));
    put_line(s, "", S(""));
}

static void put_id(struct server *s, const char *key) {
    const size_t numbers[] = {s->item, s->events * 1000 + s->item, 0};
    json_put_key(&s->data, key);
    buf_printf(&s->data, "\"item_%zu\"", numbers[s->dialect.ids]);
}

static void open_item_event(struct server *s, const char *subject, const char *verb) {
    open_event(s, subject, verb);
    if (s->dialect.indexes != INDEXES_ABSENT)
        json_put_int(&s->data, "output_index",
                     s->dialect.indexes == INDEXES_COUNTED ? (int64_t)s->item : 0);
}

static void open_part_event(struct server *s, struct channel channel, const char *verb,
                            int64_t part) {
    open_item_event(s, channel.events, verb);
    put_id(s, "item_id");
    if (channel.index_key)
        json_put_int(&s->data, channel.index_key, part);
}

static void put_members(struct server *s, const json *object, const char *const *except) {
    JSON_EACH(member, object) {
        if (!slice_is_among(json_key(member), except)) {
            json_put_name(&s->data, json_key(member));
            json_put_compact(&s->data, NULL, member);
        }
    }
}

static void put_item(struct server *s, const char *key, const json *item, bool whole) {
    static const char *const later[] = {"content", "summary",           "arguments", "input",
                                        "result",  "encrypted_content", "id",        NULL};
    json_open_object(&s->data, key);
    put_id(s, "id");
    put_members(s, item, whole ? (const char *const[]){"id", NULL} : later);
    json_close_object(&s->data);
}

static size_t next_size(struct server *s, struct slice text, const json *token) {
    if (token)
        return json_text(&s->arena, json_get(token, "token")).size;
    size_t size = s->dialect.seed ? 1 + random_below(&s->dialect.seed, 6) : 1;
    while (size < text.size &&
           (s->dialect.seed ? utf8_head(text, size).size < size : text.data[size] != ' '))
        size++;
    return size;
}

static void stream_part(struct server *s, struct channel channel, const json *part, int64_t index) {
    struct slice text = json_text(&s->arena, json_get(part, channel.whole_key));
    const json *token = json_first(json_get(part, "logprobs"));
    for (; text.size && s->dialect.omits != OMITS_DELTAS; token = json_next(token)) {
        struct slice delta = slice_head(text, next_size(s, text, token));
        text = slice_skip(text, delta.size);
        open_part_event(s, channel, "delta", index);
        json_put_string(&s->data, "delta", delta);
        json_open_array(&s->data, "logprobs");
        if (token)
            json_put_compact(&s->data, NULL, token);
        json_close_array(&s->data);
        close_event(s);
    }
    JSON_EACH(annotation, s->dialect.omits == OMITS_DELTAS ? NULL : json_get(part, "annotations")) {
        open_part_event(s, channel, "annotation.added", index);
        json_put_compact(&s->data, "annotation", annotation);
        close_event(s);
    }
    if (s->dialect.omits != OMITS_DONE_EVENTS) {
        open_part_event(s, channel, "done", index);
        json_put_compact(&s->data, channel.whole_key, json_get(part, channel.whole_key));
        json_put_compact(&s->data, "logprobs", json_get(part, "logprobs"));
        close_event(s);
    }
}

static void stream_parts(struct server *s, struct channel channel, const json *parts) {
    static const struct channel refusal = {".refusal", "refusal", "content_index"};
    int64_t index = 0;
    JSON_EACH(part, parts)
        stream_part(s, json_get(part, "refusal") ? refusal : channel, part, index++);
}

static void stream_item(struct server *s, const json *item) {
    const json *type = json_get(item, "type");
    open_item_event(s, ".output_item", "added");
    put_item(s, "item", item, false);
    close_event(s);
    if (json_is(type, "message")) {
        stream_parts(s, (struct channel){".output_text", "text", "content_index"},
                     json_get(item, "content"));
    } else if (json_is(type, "reasoning")) {
        stream_parts(s, (struct channel){".reasoning_text", "text", "content_index"},
                     json_get(item, "content"));
        stream_parts(s, (struct channel){".reasoning_summary_text", "text", "summary_index"},
                     json_get(item, "summary"));
    } else if (json_is(type, "function_call")) {
        stream_part(s, (struct channel){".function_call_arguments", "arguments", NULL}, item, 0);
    } else if (json_is(type, "custom_tool_call")) {
        stream_part(s, (struct channel){".custom_tool_call_input", "input", NULL}, item, 0);
    }
    if (s->dialect.omits != OMITS_DONE_EVENTS) {
        open_item_event(s, ".output_item", "done");
        put_item(s, "item", item, true);
        close_event(s);
    }
}

static void stream_end(struct server *s, const json *response) {
    const json *status = json_get(response, "status");
    open_event(s, "",
               json_is(status, "failed")       ? "failed"
               : json_is(status, "incomplete") ? "incomplete"
                                               : "completed");
    json_open_object(&s->data, "response");
    put_members(s, response, (const char *const[]){"output", NULL});
    json_open_array(&s->data, "output");
    s->item = 0;
    JSON_EACH(item, s->dialect.omits == OMITS_FINAL_OUTPUT ? NULL : json_get(response, "output")) {
        put_item(s, NULL, item, true);
        s->item++;
    }
    buf_add_text(&s->data, "]}");
    close_event(s);
}

void server_stream(const json *response, struct dialect dialect, struct buf *out) {
    static const char *const later[] = {"output", "usage", "status", "error", "service_tier", NULL};
    struct server s = {.dialect = dialect, .out = out};
    open_event(&s, "", "created");
    json_open_object(&s.data, "response");
    put_members(&s, response, later);
    json_close_object(&s.data);
    close_event(&s);
    JSON_EACH(item, json_get(response, "output")) {
        stream_item(&s, item);
        s.item++;
    }
    stream_end(&s, response);
    if (dialect.nameless) {
        put_line(&s, "data: ", S("[DONE]"));
        put_line(&s, "", S(""));
    }
    arena_free(&s.arena);
    buf_free(&s.data);
    buf_free(&s.type);
}
