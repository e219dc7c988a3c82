#include "translate/request/built_in.h"

#include "translate/names.h"

bool is_computer_tool(const json *tool) {
    return slice_starts_with(json_escaped(json_get(tool, "type")), "computer");
}

static bool are_all_listed(const json *names, const json *list) {
    name_set listed = {0};
    JSON_EACH(name, list)
        VEC_PUSH(&listed, json_raw(name));
    names_sort(&listed);
    const json *name = json_first(names);
    while (name && names_have(&listed, json_raw(name)))
        name = json_next(name);
    alloc_free(listed.items);
    return !name;
}

/* Approval is the default; it can be waived for all of a server's tools, or for each allowed one.
 */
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

const char *built_in_obstacle(const json *tool) {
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
