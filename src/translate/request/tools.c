#include "translate/request/tools.h"

#include "translate/computer.h"
#include "translate/request/built_in.h"

static const char NO_PARAMETERS[] =
    "{\"type\":\"object\",\"properties\":{},\"required\":[],\"additionalProperties\":false}";

/* Chat nests a definition under its type. The flat form of Responses is taken too. */
static bool unwrap(struct context *c, struct place *place, const char *type, const json **object) {
    const json *kind;
    const json *inner;
    if (!json_get(*object, type) && (json_get(*object, "name") || json_get(*object, "tools"))) {
        *place = *place->parent;
        return true;
    }
    place->key = type;
    if (!READ_OBJECT(c, place->parent, *object, {"type", STRING, &kind},
                     {type, OBJECT | REQUIRED, &inner}))
        return false;
    *object = inner;
    return true;
}

/* Starts a tool with `opening`, and notes where it came from. */
static void open_tool(struct context *c, const struct place *place, struct slice opening) {
    const struct place *element = place->key ? place->parent : place;
    VEC_PUSH(&c->out->tool_origins,
             (struct tool_origin){element->parent->key, element->index, place->key});
    json_put_raw(c->json, NULL, opening);
}

static bool put_function(struct context *c, const struct place *place, const json *definition) {
    const json *type;
    const json *name;
    const json *description;
    const json *parameters;
    const json *strict;
    if (!READ_OBJECT(c, place, definition, {"name", STRING | REQUIRED, &name},
                     {"description", STRING, &description}, {"parameters", OBJECT, &parameters},
                     {"strict", BOOL, &strict}, {"type", STRING, &type}))
        return false;
    if (c->has_computer && json_is(name, COMPUTER_FUNCTION))
        return invalid(c, AT_MEMBER(place, "name"), "the computer tool's calls have that name");
    open_tool(c, place, S("{\"type\":\"function\""));
    json_put_value(c->json, "name", name);
    put_borrowed(c, "description", description);
    if (json_is_empty(parameters))
        json_put_raw(c->json, "parameters", slice_of(NO_PARAMETERS));
    else
        put_borrowed(c, "parameters", parameters);
    /* Left out, Responses would rewrite the schema and make optional arguments mandatory. */
    json_put_bool(c->json, "strict", json_is_true(strict));
    json_close_object(c->json);
    c->has_functions = c->out->spec.client_tools = true;
    return true;
}

/* Writes an object's type, and then the members of its member `nested` or else its own. */
static void put_lifted(struct context *c, const char *key, const json *object, const char *nested) {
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

static bool put_custom(struct context *c, const struct place *place, const json *definition) {
    struct reply_spec *spec = &c->out->spec;
    const json *type;
    const json *name;
    const json *description;
    const json *format;
    if (!READ_OBJECT(c, place, definition, {"name", STRING | REQUIRED, &name},
                     {"description", STRING, &description}, {"format", OBJECT, &format},
                     {"type", STRING, &type}))
        return false;
    open_tool(c, place, S("{\"type\":\"custom\""));
    json_put_value(c->json, "name", name);
    put_borrowed(c, "description", description);
    if (!json_is_empty(format))
        put_lifted(c, "format", format, "grammar");
    json_close_object(c->json);
    VEC_PUSH(&spec->customs, arena_copy(&spec->arena, json_text(&c->scratch, name)));
    spec->client_tools = true;
    return true;
}

static bool put_tool(struct context *c, const struct place *place, const json *tool) {
    const json *type = json_get(tool, "type");
    struct place inner = {.parent = place};
    if (!expect_kind(c, place, tool, OBJECT | REQUIRED) ||
        !expect_kind(c, AT_MEMBER(place, "type"), type, STRING | REQUIRED))
        return false;
    if (json_is(type, "function"))
        return unwrap(c, &inner, "function", &tool) && put_function(c, &inner, tool);
    if (json_is(type, "custom"))
        return unwrap(c, &inner, "custom", &tool) && put_custom(c, &inner, tool);
    const char *obstacle = built_in_obstacle(tool);
    if (obstacle) {
        refused(c, place, obstacle);
        return true;
    }
    open_tool(c, place, json_raw(tool));
    *(is_computer_tool(tool) ? &c->out->spec.client_tools : &c->out->spec.server_tools) = true;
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
        put_lifted(c, "user_location", location, "approximate");
    json_close_object(c->json);
    c->out->spec.server_tools = true;
    return true;
}

typedef bool element_writer(struct context *c, const struct place *place, const json *element);

static bool put_each(struct context *c, const struct place *list_place, const json *list,
                     element_writer *put) {
    struct place place = {.parent = list_place};
    JSON_EACH(element, list) {
        if (!put(c, &place, element))
            return false;
        place.index++;
    }
    return true;
}

static bool put_choice(struct context *c, const struct place *place, const json *choice);

static bool put_named(struct context *c, const struct place *place, const char *type,
                      const json *object) {
    const json *name = json_get(object, "name");
    if (!expect_kind(c, AT_MEMBER(place, "name"), name, STRING | REQUIRED))
        return false;
    json_open_object(c->json, NULL);
    json_put_text(c->json, "type", type);
    json_put_value(c->json, "name", name);
    json_close_object(c->json);
    return true;
}

static bool put_allowed(struct context *c, const struct place *place, const json *allowed) {
    const json *type;
    const json *mode;
    const json *tools;
    if (!READ_OBJECT(c, place, allowed, {"mode", STRING | REQUIRED, &mode},
                     {"tools", ARRAY | REQUIRED, &tools}, {"type", STRING, &type}))
        return false;
    json_put_raw(c->json, NULL, S("{\"type\":\"allowed_tools\""));
    json_put_value(c->json, "mode", mode);
    json_open_array(c->json, "tools");
    bool ok = put_each(c, AT_MEMBER(place, "tools"), tools, put_choice);
    buf_add_text(c->json, "]}");
    return ok;
}

static bool put_choice(struct context *c, const struct place *place, const json *choice) {
    const json *type = json_get(choice, "type");
    const char *named = json_is(type, "function") ? "function"
                        : json_is(type, "custom") ? "custom"
                                                  : NULL;
    struct place inner = {.parent = place};
    if (named)
        return unwrap(c, &inner, named, &choice) && put_named(c, &inner, named, choice);
    if (json_is(type, "allowed_tools"))
        return unwrap(c, &inner, "allowed_tools", &choice) && put_allowed(c, &inner, choice);
    if (json_kind(choice) != JSON_STRING &&
        !expect_kind(c, AT_MEMBER(place, "type"), type, STRING | REQUIRED))
        return false;
    json_put_value(c->json, NULL, choice);
    return true;
}

static bool put_tool_choice(struct context *c) {
    const json *choice = get_field(c, "tool_choice");
    const json *legacy = get_field(c, "function_call");
    if (json_is_empty(choice) && json_is_empty(legacy))
        return true;
    json_put_key(c->json, "tool_choice");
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
    c->has_computer = has_computer(tools) || has_computer(c->added_tools);
    if (json_first(tools) || has_legacy || search || json_first(c->added_tools)) {
        json_open_array(c->json, "tools");
        if (!put_each(c, AT_FIELD("tools"), tools, put_tool))
            return false;
        out->spec.legacy_functions = has_legacy && !out->spec.client_tools;
        if (!put_each(c, AT_FIELD("functions"), functions, put_function))
            return false;
        size_t from_client = out->tool_origins.count;
        if ((search && !put_web_search(c, search)) ||
            !put_each(c, AT_FIELD("tools"), c->added_tools, put_tool))
            return false;
        out->tool_origins.count = from_client;
        json_close_array(c->json);
        names_sort(&out->spec.customs);
    }
    if (has_legacy)
        emulated(c, AT_FIELD("functions"));
    if (out->spec.legacy_functions) { /* such a reply has room for one call */
        json_put_bool(c->json, "parallel_tool_calls", false);
        if (json_is_true(parallel))
            dropped(c, AT_FIELD("parallel_tool_calls"), "'functions' are called one at a time");
    } else {
        json_put_value(c->json, "parallel_tool_calls", parallel);
    }
    return put_tool_choice(c);
}
