#include "translate/request/history.h"
#include "translate/request/parts.h"

/* The most JSON values in a computer call's arguments. They need a limit of their own, since the
 * memory for parsing them is not counted against max-buffered. */
enum { MAX_COMPUTER_VALUES = 20000 };

static void open_call(struct history *h, struct slice opening) {
    struct slice id = put_reasoning_before(h, POSITION_CALL + h->turn.calls++);
    h->run.calls++;
    open_item(h, opening);
    if (id.size)
        json_put_escaped(h->c->json, "id", id);
}

static void put_legacy_id(struct history *h) {
    buf_printf(h->c->json, ",\"call_id\":\"call_legacy_%zu\"", h->legacy_calls);
}

static void open_legacy_call(struct history *h, const json *name) {
    h->legacy_calls++;
    h->legacy_call_open = true;
    open_call(h, S("{\"type\":\"function_call\""));
    put_legacy_id(h);
    put_function_name(h->c, name);
    emulated(h->c, AT_MEMBER(&h->path, "function_call"));
}

static void close_with_text(struct context *c, const char *key, const json *text) {
    if (text)
        put_borrowed(c, key, text);
    else
        json_put_text(c->json, key, "");
    json_close_object(c->json);
}

static bool put_computer_fields(struct context *c, const struct path *path, const json *arguments) {
    struct arena arena = {0};
    const json *fields =
        json_parse_within(&arena, json_text(&arena, arguments), MAX_COMPUTER_VALUES, NULL);
    bool is_object = json_kind(fields) == JSON_OBJECT;
    if (is_object)
        json_put_members_except(c->json, fields, COMPUTER_CALL_IDENTITY);
    json_put_text(c->json, "status", "completed");
    json_close_object(c->json);
    arena_free(&arena);
    return is_object ||
           invalid(c, path, "a computer call's arguments must be the JSON object that was sent");
}

/* `call` is NULL for a result that answers no call in the request. */
static void put_call_id(struct context *c, const struct path *path, const json *id,
                        const struct history_call *call) {
    if (call && call->new_id.size) {
        json_put_escaped(c->json, "call_id", call->new_id);
        emulated(c, path);
    } else {
        put_short_id(c, path, "call_id", id);
    }
}

static bool put_call(struct history *h, const struct path *path, const json *call) {
    static const char *const openings[] = {"{\"type\":\"function_call\"",
                                           "{\"type\":\"custom_tool_call\"",
                                           "{\"type\":\"computer_call\""};
    struct context *c = h->c;
    const json *type = json_get(call, "type");
    bool custom = json_is(type, "custom");
    const char *body_key = custom ? "custom" : "function";
    const char *text_key = custom ? "input" : "arguments";
    const struct path *body_path = AT_MEMBER(path, body_key);
    const json *id;
    const json *body;
    const json *name;
    const json *text;
    if (json_is_set(type) && !json_is(type, body_key))
        return invalid_name(c, AT_MEMBER(path, "type"), type, "'function' or 'custom'");
    /* Clients that assemble a call from stream chunks often leave `index` in it. */
    if (!READ_OBJECT(c, path, call, {"id", STRING | REQUIRED, &id}, {"type", STRING, &type},
                     {body_key, OBJECT | REQUIRED, &body}, {"index", ANY, UNUSED_VALUE}) ||
        !READ_OBJECT(c, body_path, body, {"name", STRING | REQUIRED, &name},
                     {text_key, STRING, &text}))
        return false;
    enum call_kind kind = custom                                                ? CALL_CUSTOM
                          : c->has_computer && json_is(name, COMPUTER_FUNCTION) ? CALL_COMPUTER
                                                                                : CALL_FUNCTION;
    open_call(h, slice_of(openings[kind]));
    put_call_id(c, AT_MEMBER(path, "id"), id,
                call_ids_add(&h->call_ids, json_text(&c->scratch, id), kind, h->run.index));
    if (kind == CALL_COMPUTER)
        return put_computer_fields(c, AT_MEMBER(body_path, text_key), text);
    if (custom)
        json_put_value(c->json, "name", name);
    else
        put_function_name(c, name);
    close_with_text(c, text_key, text);
    return true;
}

bool put_calls(struct history *h, const json *calls, const json *legacy_call) {
    if (legacy_call) {
        const json *name;
        const json *arguments;
        if (!READ_OBJECT(h->c, AT_MEMBER(&h->path, "function_call"), legacy_call,
                         {"name", STRING | REQUIRED, &name}, {"arguments", STRING, &arguments}))
            return false;
        open_legacy_call(h, name);
        close_with_text(h->c, "arguments", arguments);
    }
    struct path path = {.parent = AT_MEMBER(&h->path, "tool_calls")};
    JSON_EACH(call, calls) {
        if (!begin_turn_if_due(h) || !put_call(h, &path, call))
            return false;
        path.index++;
    }
    return true;
}

/* With previous_response_id, a result may answer a call that is only in the upstream's stored
 * response. The call's kind must then be inferred from the request's tools and the result. */
static enum call_kind guess_stored_call_kind(const struct context *c, const json *content) {
    if (c->has_computer && has_screenshot(content))
        return CALL_COMPUTER;
    return c->out->spec.custom_tools && !c->has_functions ? CALL_CUSTOM : CALL_FUNCTION;
}

static enum call_kind result_kind(const struct history *h, const struct history_call *call,
                                  const json *content) {
    bool has_calls = h->call_ids.uses != NULL;
    if (!has_calls && get_field(h->c, "previous_response_id"))
        return guess_stored_call_kind(h->c, content);
    return call ? call->kind : CALL_FUNCTION;
}

/* A text-only result is sent as one string, since some servers take no parts in a tool result. */
static bool put_output(struct history *h, const json *content) {
    const struct path *path = AT_MEMBER(&h->path, "content");
    if (!is_plain_text(content))
        return put_content(h->c, path, "output", content, NULL);
    if (json_next(json_first(content)))
        defer_to_template(h, path);
    json_put_raw(h->c->json, "output", S("\""));
    bool ok = add_content_text(h->c, path, content, &(const char *){""}, "\\n");
    buf_add_char(h->c->json, '"');
    return ok;
}

bool put_tool_result(struct history *h, const json *message) {
    static const char *const openings[] = {"{\"type\":\"function_call_output\"",
                                           "{\"type\":\"custom_tool_call_output\"",
                                           "{\"type\":\"computer_call_output\""};
    struct context *c = h->c;
    const struct path *content_path = AT_MEMBER(&h->path, "content");
    const json *id;
    const json *content;
    const json *acknowledged;
    if (!READ_OBJECT(c, &h->path, message, {"role", STRING, UNUSED_VALUE},
                     {"tool_call_id", STRING | REQUIRED, &id},
                     {"content", STRING | ARRAY, &content},
                     {"acknowledged_safety_checks", ARRAY, &acknowledged}))
        return false;
    const struct history_call *call = call_ids_answer(&h->call_ids, json_text(&c->scratch, id));
    enum call_kind kind = result_kind(h, call, content);
    open_item(h, slice_of(openings[kind]));
    put_call_id(c, AT_MEMBER(&h->path, "tool_call_id"), id, call);
    if (kind == CALL_COMPUTER)
        json_put_value(c->json, "acknowledged_safety_checks", acknowledged);
    else if (!json_is_empty(acknowledged))
        dropped(c, AT_MEMBER(&h->path, "acknowledged_safety_checks"),
                "it answers no computer call");
    bool ok =
        kind == CALL_COMPUTER ? put_screenshot(c, content_path, content) : put_output(h, content);
    json_close_object(c->json);
    return ok;
}

bool put_results_early(struct history *h) {
    struct history_run *run = &h->run;
    size_t index = h->path.index;
    bool ok = true;
    while (ok && json_is(json_get(run->next, "role"), "tool") &&
           call_ids_awaits(&h->call_ids,
                           json_text(&h->c->scratch, json_get(run->next, "tool_call_id")),
                           run->index)) {
        h->path.index = run->next_index++;
        ok = put_tool_result(h, run->next);
        run->next = json_next(run->next);
    }
    h->path.index = index;
    return ok;
}

bool put_legacy_result(struct history *h, const json *content) {
    h->legacy_call_open = false;
    open_item(h, S("{\"type\":\"function_call_output\""));
    put_legacy_id(h);
    bool ok = put_output(h, content);
    json_close_object(h->c->json);
    return ok;
}

bool put_function_result(struct history *h, const json *message) {
    struct context *c = h->c;
    const json *name;
    const json *content;
    if (!READ_OBJECT(c, &h->path, message, {"role", STRING, UNUSED_VALUE},
                     {"name", STRING | REQUIRED, &name}, {"content", STRING | ARRAY, &content}))
        return false;
    if (!h->legacy_call_open) { /* Responses, unlike Chat, needs a call before a result */
        open_legacy_call(h, name);
        json_put_text(c->json, "arguments", "{}");
        json_close_object(c->json);
    }
    return put_legacy_result(h, content);
}
