#include "migrate/compare/completion.h"

#include "translate/reply/upstream_error.h"
#include "json/write.h"

/* The most members or elements of one value, which bounds the cost of searching them. No real reply
 * has nearly this many. */
enum { MAX_CHILDREN = 1024 };

/* Where a value is in a chunk, which decides how it is merged with earlier chunks. */
enum place { WHOLE, CHUNK, CHOICES, CHOICE, TOOL_CALLS, PIECE };

static enum place place_of_member(enum place parent, struct slice name) {
    /* These members may be repeated in every chunk, so a new value replaces the old. Any other
     * string in a delta is appended to the earlier text. */
    static const char *const labels[] = {"role", "id", "type", "name", "format", NULL};
    if (parent == CHUNK)
        return slice_is(name, "choices") ? CHOICES : WHOLE;
    if (parent == CHOICE)
        return slice_is(name, "delta") || slice_is(name, "logprobs") ? PIECE : WHOLE;
    return slice_is(name, "tool_calls") ? TOOL_CALLS : slice_is_among(name, labels) ? WHOLE : PIECE;
}

static struct joined_value *find_child(const struct joined_value *parent, struct slice name,
                                       int64_t index) {
    VEC_EACH(child, &parent->children)
        if (child->index == index && slice_equal(buf_slice(&child->name), name))
            return child;
    return NULL;
}

/* Finds or adds a child. An object's member has an `index` of 0, and an array's element has an
 * empty `name`. NULL if there is no room. */
static struct joined_value *get_child(struct completion *completion, struct joined_value *parent,
                                      struct slice name, int64_t index) {
    struct joined_value *child = find_child(parent, name, index);
    if (child || parent->children.count == MAX_CHILDREN)
        return child;
    VEC_PUSH(&parent->children, (struct joined_value){.index = index});
    child = VEC_LAST(&parent->children);
    buf_add(&child->name, name);
    completion->joined_size += 2 * sizeof *child + child->name.capacity;
    return child;
}

static void join(struct completion *completion, struct joined_value *to, const json *value,
                 enum place place);

static void join_members(struct completion *completion, struct joined_value *to, const json *object,
                         enum place place) {
    JSON_EACH(member, object) {
        if (place == CHOICE && slice_is(json_key(member), "message"))
            continue; /* a few servers send a `message` beside each delta */
        struct joined_value *child = get_child(completion, to, json_key(member), 0);
        if (child)
            join(completion, child, member, place_of_member(place, json_key(member)));
    }
}

/* The index under which an array's element is merged. Some servers give no `index`. A choice then
 * takes its position as its index, and a tool call continues the previous call unless it has a
 * name. Returns -1 for an element that is never merged. */
static int64_t index_of(const struct joined_value *array, const json *element, int64_t position,
                        enum place place) {
    int64_t calls = (int64_t)array->children.count;
    bool starts_call = !calls || !json_is_empty(json_get(json_get(element, "function"), "name"));
    return json_int(json_get(element, "index"), place == CHOICES      ? position
                                                : place == TOOL_CALLS ? calls - !starts_call
                                                                      : -1);
}

static void join_elements(struct completion *completion, struct joined_value *to, const json *array,
                          enum place place) {
    int64_t position = 0;
    JSON_EACH(element, array) {
        int64_t index = index_of(to, element, position++, place);
        struct joined_value *child = index < 0 ? NULL : get_child(completion, to, S(""), index);
        if (child)
            join(completion, child, element, place == CHOICES ? CHOICE : PIECE);
        else
            json_put_compact(&to->text, NULL, element);
    }
}

/* The text is appended still escaped, so a surrogate pair split across two chunks is whole
 * again. */
static void join_text(struct joined_value *to, const json *piece) {
    buf_add(&to->text, json_escaped(piece));
    JSON_EACH(part, piece) /* some servers alternate between strings and lists of parts */
        buf_add(&to->text, json_escaped(json_get(part, "text")));
}

static void join(struct completion *completion, struct joined_value *to, const json *value,
                 enum place place) {
    if (json_is_empty(value) && (to->kind || to->text.size))
        return;
    size_t before = to->text.size;
    enum json_kind kind = json_kind(value);
    if (kind == JSON_ARRAY && place == PIECE && slice_is(buf_slice(&to->name), "content") &&
        json_get(json_first(value), "type"))
        kind = JSON_STRING;
    if (!to->kind) {
        buf_clear(&to->text);
        if (place == WHOLE || kind < JSON_STRING || json_is_empty(value))
            json_put_compact(&to->text, NULL, value);
        else
            to->kind = kind;
    }
    if (to->kind == kind && kind == JSON_OBJECT)
        join_members(completion, to, value, place);
    else if (to->kind == kind && kind == JSON_ARRAY)
        join_elements(completion, to, value, place);
    else if (to->kind == kind)
        join_text(to, value);
    completion->joined_size += to->text.size - before;
}

/* Returns false if the chunk is too large to parse. */
static bool read_chunk(struct completion *completion, struct slice text) {
    struct arena arena = {0};
    struct claim memory = {.budget = completion->memory, .is_newcomer = true};
    struct json_error problem = {0};
    const json *chunk = json_parse_claiming(&arena, text, SIZE_MAX, &memory, &problem);
    if (!json_is_empty(json_get(chunk, "error")))
        upstream_error_from_json(chunk, &completion->error);
    else if (json_kind(chunk) == JSON_OBJECT)
        join(completion, &completion->root, chunk, CHUNK);
    else
        api_error_set(&completion->error, 502, "invalid_reply", "A chunk is not a JSON object.");
    arena_free(&arena);
    claim_set(&memory, 0);
    return chunk || strcmp(problem.cause, JSON_OVER_BUDGET) != 0;
}

void completion_head(struct completion *completion, int status, const struct headers *headers) {
    completion->status = status;
    completion->is_declared_stream =
        slice_contains_nocase(headers_get(headers, "content-type"), "text/event-stream");
}

bool completion_feed(struct completion *completion, struct slice bytes) {
    if (completion->form == BODY_UNDECIDED)
        completion->form = completion->status / 100 == 2 ? body_form_of(&bytes) : BODY_OBJECT;
    if (completion->form != BODY_EVENTS) {
        buf_add(&completion->body, bytes);
        return true;
    }
    bool fits = true;
    for (struct sse_event event;
         !completion->error.status && sse_read(&completion->events, &bytes, &event);) {
        struct slice data = slice_trim(event.data);
        if (slice_is(data, "[DONE]"))
            completion->saw_done = true;
        else if (data.size && !slice_is(event.name, "ping"))
            fits = read_chunk(completion, data);
    }
    return fits;
}

size_t completion_size(const struct completion *completion) {
    return completion->body.size + completion->joined_size + sse_pending(&completion->events);
}

static int compare_indexes(const void *a, const void *b) {
    int64_t first = ((const struct joined_value *)a)->index;
    int64_t second = ((const struct joined_value *)b)->index;
    return (first > second) - (first < second);
}

static void put_value(struct joined_value *value, bool is_tool_call, struct buf *out);

static void put_elements(struct joined_value *array, struct buf *out) {
    json_open_array(out, NULL);
    buf_add(out, buf_slice(&array->text));
    if (array->children.count)
        qsort(array->children.items, array->children.count, sizeof *array, compare_indexes);
    VEC_EACH(element, &array->children)
        put_value(element, slice_is(buf_slice(&array->name), "tool_calls"), out);
    json_close_array(out);
}

static void put_members(struct joined_value *object, bool is_tool_call, struct buf *out) {
    json_open_object(out, NULL);
    VEC_EACH(member, &object->children) {
        struct slice name = buf_slice(&member->name);
        if (is_tool_call && slice_is(name, "index"))
            continue;
        json_put_name(out, name);
        put_value(member, false, out);
    }
    json_close_object(out);
}

static void put_value(struct joined_value *value, bool is_tool_call, struct buf *out) {
    if (value->kind == JSON_OBJECT)
        put_members(value, is_tool_call, out);
    else if (value->kind == JSON_ARRAY)
        put_elements(value, out);
    else if (value->kind == JSON_STRING)
        json_put_escaped(out, NULL, buf_slice(&value->text));
    else
        json_put_raw(out, NULL, value->text.size ? buf_slice(&value->text) : S("null"));
}

/* Renames the merged chunks' members to a completion's: `delta` becomes `message`. Returns whether
 * every choice has finished. */
static bool rename_members(struct completion *completion) {
    struct joined_value *object = find_child(&completion->root, S("object"), 0);
    if (object)
        buf_set(&object->text, S("\"chat.completion\""));
    struct joined_value *choices = find_child(&completion->root, S("choices"), 0);
    bool has_finished = choices && choices->children.count;
    for (size_t at = 0; choices && at < choices->children.count; at++) {
        struct joined_value *choice = &choices->children.items[at];
        struct joined_value *delta = find_child(choice, S("delta"), 0);
        if (delta)
            buf_set(&delta->name, S("message"));
        struct joined_value *finish = find_child(choice, S("finish_reason"), 0);
        has_finished &= finish && slice_starts_with(buf_slice(&finish->text), "\"");
    }
    return has_finished;
}

static void free_value(struct joined_value *value) {
    VEC_EACH(child, &value->children)
        free_value(child);
    alloc_free(value->children.items);
    buf_free(&value->name);
    buf_free(&value->text);
    *value = (struct joined_value){0};
}

bool completion_end(struct completion *completion, bool whole) {
    if (completion->status / 100 != 2) {
        if (completion->status)
            upstream_error_from_http(completion->status, buf_slice(&completion->body),
                                     &completion->error);
        return false;
    }
    if (whole && completion->form == BODY_EVENTS) /* some servers leave out the last blank line */
        completion_feed(completion, S("\n\n"));
    /* Without a chunk, only the Content-Type tells a broken stream from, say, a login page. */
    if (!completion->root.kind && !completion->error.status && !completion->body.size)
        completion->form = completion->is_declared_stream ? BODY_EVENTS : BODY_OBJECT;
    if (completion->form != BODY_EVENTS)
        return whole;
    bool has_finished = rename_members(completion);
    put_value(&completion->root, false, &completion->body);
    free_value(&completion->root);
    return !completion->error.status && (completion->saw_done || (whole && has_finished));
}

const json *completion_parse(struct completion *completion, struct arena *arena) {
    struct api_error *error = &completion->error;
    const json *reply = json_parse_within(arena, buf_slice(&completion->body), SIZE_MAX, NULL);
    if (!error->status && !json_is_empty(json_get(reply, "error")))
        upstream_error_from_json(reply, error);
    if (!error->status && !json_first(json_get(reply, "choices")))
        api_error_set(error, 502, "invalid_reply", "The reply %s.",
                      json_kind(reply) == JSON_OBJECT ? "has no choices" : "is not a JSON object");
    return reply;
}

void completion_free(struct completion *completion) {
    sse_reader_free(&completion->events);
    buf_free(&completion->body);
    free_value(&completion->root);
    api_error_free(&completion->error);
    *completion = (struct completion){0};
}
