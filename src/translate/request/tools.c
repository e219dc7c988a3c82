/* Translating tool definitions and the tool choice. */
#include "translate/request/fields.h"

static const char NO_PARAMETERS[] =
    "{\"type\":\"object\",\"properties\":{},\"required\":[],\"additionalProperties\":false}";

static bool is_computer_tool(const json *tool) {
    return slice_starts_with(json_escaped(json_get(tool, "type")), "computer");
}

static bool are_all_listed(const json *names, const json *list) {
    struct arena arena = {0};
    struct map *listed = NULL;
    JSON_EACH(name, list)
        map_insert(&listed, &arena, 0, json_raw(name), 0);
    const json *name = json_first(names);
    while (name && map_find(listed, 0, json_raw(name)))
        name = json_next(name);
    arena_free(&arena);
    return !name;
}

/* An MCP tool needs approval unless require_approval is "never" for the whole server, or for every
 * allowed tool. */
static bool may_need_approval(const json *mcp) {
    const json *approval = json_get(mcp, "require_approval");
    if (json_is(approval, "never"))
        return false;
    const json *allowed = json_get(mcp, "allowed_tools");
    if (json_kind(allowed) == JSON_OBJECT)
        allowed = json_get(allowed, "tool_names");
    const json *waived = json_get(json_get(approval, "never"), "tool_names");
    return !json_first(allowed) || !json_is_empty(json_get(approval, "always")) ||
           !are_all_listed(allowed, waived);
}

const char *why_untranslatable(const json *tool) {
    const json *type = json_get(tool, "type");
    struct slice environment = json_escaped(json_get(json_get(tool, "environment"), "type"));
    if (json_is(type, "local_shell") ||
        (json_is(type, "shell") && !slice_starts_with(environment, "container")))
        return "Chat has no way to hand a local shell's calls to the client; use a function tool";
    if (json_is(type, "apply_patch"))
        return "Chat has no way to hand apply_patch calls to the client; use a function tool";
    if (json_is(type, "mcp") && may_need_approval(tool))
        return "Chat has no way to approve an MCP call; set require_approval to \"never\"";
    if (json_is(type, "tool_search") && json_is(json_get(tool, "execution"), "client"))
        return "Chat has no way to hand a tool_search call to the client";
    if (json_is(type, "namespace"))
        return "a Chat tool call has no room for a namespace; list the functions directly";
    return NULL;
}

/* Chat nests a definition under its type, as in {"type":"function","function":{…}}; the flat form
 * of Responses is accepted too. Sets `*object` to the definition, and `*path` to the definition's
 * path. */
static bool unwrap(struct context *c, struct path *path, const char *type, const json **object) {
    const struct path *outer = path->parent;
    if (!json_get(*object, type) && (json_get(*object, "name") || json_get(*object, "tools"))) {
        *path = *outer;
        return true;
    }
    path->key = type;
    return READ_OBJECT(c, outer, *object, {"type", STRING, UNUSED_VALUE},
                       {type, OBJECT | REQUIRED, object});
}

/* Starts a tool with `opening`, and records the tool's path in the client's request. */
static void open_tool(struct context *c, const struct path *path, struct slice opening) {
    const struct path *element = path->key ? path->parent : path;
    VEC_PUSH(&c->out->tool_origins,
             (struct tool_origin){element->parent->key, element->index, path->key});
    json_put_raw(c->json, NULL, opening);
}

static bool put_function(struct context *c, const struct path *path, const json *definition) {
    const json *name;
    const json *description;
    const json *parameters;
    const json *strict;
    if (!READ_OBJECT(c, path, definition, {"name", STRING | REQUIRED, &name},
                     {"description", STRING, &description}, {"parameters", OBJECT, &parameters},
                     {"strict", BOOL, &strict}, {"type", STRING, UNUSED_VALUE}))
        return false;
    if (c->has_computer && json_is(name, COMPUTER_FUNCTION))
        return invalid(c, AT_MEMBER(path, "name"), "the computer tool's calls have that name");
    if (c->only_functions && !map_find(c->only_functions, 0, json_text(&c->scratch, name)))
        return true;
    open_tool(c, path, S("{\"type\":\"function\""));
    put_function_name(c, name);
    put_borrowed(c, "description", description);
    if (json_is_empty(parameters) && !has_quirk(c, QUIRK_CHAT_TEMPLATE))
        json_put_raw(c->json, "parameters", slice_of(NO_PARAMETERS));
    else
        put_borrowed(c, "parameters", parameters);
    /* Always send `strict`. Without it, Responses would rewrite the schema and make optional
     * arguments mandatory. */
    json_put_bool(c->json, "strict", json_is_true(strict));
    json_close_object(c->json);
    c->has_functions = c->out->spec.client_tools = true;
    return true;
}

/* Writes {"type":T,NESTED:{MEMBERS}} as {MEMBERS,"type":T}. A flat object is left flat. */
static void put_flattened(struct context *c, const char *key, const json *object,
                          const char *nested) {
    const json *inner = json_get(object, nested);
    json_open_object(c->json, key);
    JSON_EACH(member, json_kind(inner) == JSON_OBJECT ? inner : object) {
        if (json_is_set(member) && !slice_is(json_key(member), "type")) {
            json_put_name(c->json, json_key(member));
            put_borrowed(c, NULL, member);
        }
    }
    json_put_value(c->json, "type", json_get(object, "type"));
    json_close_object(c->json);
}

static bool put_custom(struct context *c, const struct path *path, const json *definition) {
    struct reply_spec *spec = &c->out->spec;
    const json *name;
    const json *description;
    const json *format;
    if (!READ_OBJECT(c, path, definition, {"name", STRING | REQUIRED, &name},
                     {"description", STRING, &description}, {"format", OBJECT, &format},
                     {"type", STRING, UNUSED_VALUE}))
        return false;
    open_tool(c, path, S("{\"type\":\"custom\""));
    json_put_value(c->json, "name", name);
    put_borrowed(c, "description", description);
    if (!json_is_empty(format))
        put_flattened(c, "format", format, "grammar");
    json_close_object(c->json);
    map_insert(&spec->custom_tools, &spec->arena, 0,
               arena_copy(&spec->arena, json_text(&c->scratch, name)), 0);
    spec->client_tools = true;
    return true;
}

static bool put_tool(struct context *c, const struct path *path, const json *tool) {
    const json *type = json_get(tool, "type");
    struct path inner = {.parent = path};
    if (!expect_kind(c, path, tool, OBJECT | REQUIRED) ||
        !expect_kind(c, AT_MEMBER(path, "type"), type, STRING | REQUIRED))
        return false;
    if (json_is(type, "function"))
        return unwrap(c, &inner, "function", &tool) && put_function(c, &inner, tool);
    const char *why = has_quirk(c, QUIRK_FUNCTIONS_ONLY)
                          ? "this server ignores tools that are not functions"
                          : why_untranslatable(tool);
    if (!why && json_is(type, "custom"))
        return unwrap(c, &inner, "custom", &tool) && put_custom(c, &inner, tool);
    if (why) {
        refused(c, path, why);
        return true;
    }
    open_tool(c, path, json_raw(tool));
    if (is_computer_tool(tool))
        c->out->spec.client_tools = true;
    else
        c->out->spec.server_tools = true;
    return true;
}

static bool put_web_search(struct context *c, const json *options) {
    const json *size;
    const json *location;
    if (!READ_OBJECT(c, AT_FIELD("web_search_options"), options,
                     {"search_context_size", STRING, &size}, {"user_location", OBJECT, &location}))
        return false;
    json_put_raw(c->json, NULL, S("{\"type\":\"web_search\""));
    json_put_value(c->json, "search_context_size", size);
    if (!json_is_empty(location))
        put_flattened(c, "user_location", location, "approximate");
    json_close_object(c->json);
    c->out->spec.server_tools = true;
    return true;
}

static bool put_choice(struct context *c, const struct path *path, const json *choice);

static bool put_named(struct context *c, const struct path *path, const char *type,
                      const json *object) {
    const json *name = json_get(object, "name");
    if (!expect_kind(c, AT_MEMBER(path, "name"), name, STRING | REQUIRED))
        return false;
    json_open_object(c->json, NULL);
    json_put_text(c->json, "type", type);
    if (strcmp(type, "function") == 0)
        put_function_name(c, name);
    else
        json_put_value(c->json, "name", name);
    json_close_object(c->json);
    return true;
}

static bool put_allowed(struct context *c, const struct path *path, const json *allowed) {
    const json *mode;
    const json *tools;
    if (!READ_OBJECT(c, path, allowed, {"mode", STRING | REQUIRED, &mode},
                     {"tools", ARRAY | REQUIRED, &tools}, {"type", STRING, UNUSED_VALUE}))
        return false;
    json_put_raw(c->json, NULL, S("{\"type\":\"allowed_tools\""));
    json_put_value(c->json, "mode", mode);
    json_open_array(c->json, "tools");
    bool ok = translate_each(c, AT_MEMBER(path, "tools"), tools, put_choice);
    buf_add_text(c->json, "]}");
    return ok;
}

static bool put_choice(struct context *c, const struct path *path, const json *choice) {
    const json *type = json_get(choice, "type");
    const char *named = json_one_of(type, (const char *const[]){"function", "custom", NULL});
    struct path inner = {.parent = path};
    if (named)
        return unwrap(c, &inner, named, &choice) && put_named(c, &inner, named, choice);
    if (json_is(type, "allowed_tools"))
        return unwrap(c, &inner, "allowed_tools", &choice) && put_allowed(c, &inner, choice);
    if (json_kind(choice) != JSON_STRING &&
        !expect_kind(c, AT_MEMBER(path, "type"), type, STRING | REQUIRED))
        return false;
    json_put_value(c->json, NULL, choice);
    return true;
}

/* The member `key` of a nested (Chat) object, or the object itself if it is flat (Responses). */
static const json *inside(const json *object, const char *key) {
    return json_get(object, key) ? json_get(object, key) : object;
}

static bool put_tool_choice(struct context *c) {
    const json *choice = get_field(c, "tool_choice");
    const json *legacy = get_field(c, "function_call");
    if (json_is_empty(choice) && json_is_empty(legacy))
        return true;
    json_put_key(c->json, "tool_choice");
    if (c->only_functions) {
        emulated(c, AT_FIELD(json_is_empty(choice) ? "function_call" : "tool_choice"));
        bool is_optional = json_is(json_get(inside(choice, "allowed_tools"), "mode"), "auto");
        buf_add_text(c->json, is_optional ? "\"auto\"" : "\"required\"");
        return true;
    }
    if (!json_is_empty(choice)) {
        if (!json_is_empty(legacy))
            dropped(c, AT_FIELD("function_call"), "tool_choice is given too");
        return put_choice(c, AT_FIELD("tool_choice"), choice);
    }
    emulated(c, AT_FIELD("function_call"));
    if (json_kind(legacy) == JSON_OBJECT)
        return put_named(c, AT_FIELD("function_call"), "function", legacy);
    json_put_value(c->json, NULL, legacy);
    return true;
}

static void offer_function(struct context *c, const json *choice) {
    const json *name = json_get(inside(choice, "function"), "name");
    if (json_kind(name) == JSON_STRING && has_quirk(c, QUIRK_NO_NAMED_TOOL))
        map_insert(&c->only_functions, &c->scratch, 0, json_text(&c->scratch, name), 0);
}

/* If the server ignores the function names in tool_choice, collects them in `c->only_functions`.
 * Offering the model only those functions then has the same effect. */
static void choose_functions(struct context *c) {
    const json *choice = get_field(c, "tool_choice");
    offer_function(c, json_is_empty(choice) ? get_field(c, "function_call") : choice);
    JSON_EACH(allowed, json_get(inside(choice, "allowed_tools"), "tools"))
        offer_function(c, allowed);
}

static bool has_computer(const json *tools) {
    JSON_EACH(tool, tools)
        if (is_computer_tool(tool))
            return true;
    return false;
}

bool translate_tools(struct context *c) {
    struct translation *out = c->out;
    const json *tools = get_field(c, "tools");
    const json *functions = get_field(c, "functions");
    const json *search = get_field(c, "web_search_options");
    const json *parallel = get_field(c, "parallel_tool_calls");
    bool has_legacy = json_first(functions) != NULL;
    choose_functions(c);
    c->has_computer = has_computer(tools) || has_computer(c->added_tools);
    if (json_first(tools) || has_legacy || search || json_first(c->added_tools)) {
        json_open_array(c->json, "tools");
        if (!translate_each(c, AT_FIELD("tools"), tools, put_tool))
            return false;
        out->spec.legacy_functions = has_legacy && !out->spec.client_tools;
        if (!translate_each(c, AT_FIELD("functions"), functions, put_function))
            return false;
        size_t from_client = out->tool_origins.count;
        if ((search && !put_web_search(c, search)) ||
            !translate_each(c, AT_FIELD("tools"), c->added_tools, put_tool))
            return false;
        out->tool_origins.count = from_client;
        json_close_array(c->json);
    }
    if (c->only_functions && !c->has_functions)
        return invalid(c, AT_FIELD("tool_choice"),
                       "it names a function that is not among the tools");
    if (has_legacy)
        emulated(c, AT_FIELD("functions"));
    if (out->spec.legacy_functions) { /* a legacy reply can hold only one call */
        json_put_bool(c->json, "parallel_tool_calls", false);
        if (json_is_true(parallel))
            dropped(c, AT_FIELD("parallel_tool_calls"), "'functions' are called one at a time");
    } else {
        json_put_value(c->json, "parallel_tool_calls", parallel);
    }
    return put_tool_choice(c);
}
