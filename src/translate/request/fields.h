/* The table that says what happens to each top-level field of a Chat request. */
#pragma once

#include "translate/request/context.h"

struct field_mapping;

/* Translates a field. `value` has already been checked against the row's `kinds`. */
typedef bool field_handler(struct context *c, const struct field_mapping *mapping,
                           const json *value);

/* What the proxy may do without, when the upstream does not take a field. */
enum field_role {
    ROLE_ESSENTIAL,
    ROLE_HINT,           /* the answer is still right without it */
    ROLE_TUNING,         /* chosen for one model, so a renamed model may do without it */
    ROLE_RESPONSES_ONLY, /* Chat would ignore it, so the request must not go there */
};

struct field_mapping {
    struct slice chat;
    unsigned kinds;
    enum fate fate;        /* unless the value has no effect; docs/compatibility.md must agree */
    const char *responses; /* what it becomes, if anything: "user", "text.format" */
    field_handler *handle; /* NULL if the code that writes `responses` reads the field itself */
    const char *why;       /* the reason given when it is dropped or refused */
    enum field_role role;
    const char *chat_default; /* a number or a name that means the same as leaving the field out */
};

extern const struct field_mapping field_mappings[];
extern const size_t field_mapping_count;

/* NULL for a field that is sent as it is. */
const struct field_mapping *field_mapping_find(struct slice name);

/* The set of that one field; empty for NULL. */
static inline field_set field_bit(const struct field_mapping *mapping) {
    return mapping ? (field_set)1 << (mapping - field_mappings) : 0;
}

/* Whether the field may be left out of a request, once the upstream has rejected it. */
bool may_drop_field(const struct field_mapping *mapping, const json *value, bool renamed);

/* Whether the model does not take the field, and the request can do without it. */
bool must_leave_out(const struct context *c, const struct field_mapping *mapping,
                    const json *value);

/* Deals with the fields that the server's capabilities name, and removes them from `c->fields`. */
void adapt_fields(struct context *c);

/* Writes or refuses a field that has no row. */
void put_extra_field(struct context *c, const json *field);

/* For a renamed model, sets the translation's `effort` in place of the request's own. If the effort
 * is none, it also writes the field with which the server's template stops thinking. */
void choose_effort(struct context *c);

/* The tokens to add to a limit, for reasoning that the application did not expect. */
int64_t reasoning_allowance(const struct context *c, int64_t limit);

/* Whether the value asks for something other than what leaving the field out would give on Chat. */
bool has_effect(const struct field_mapping *mapping, const json *value);

/* NULL, or why a built-in tool's calls could not be handed to a Chat client. */
const char *why_untranslatable(const json *tool);

/* Writes `tools`, `tool_choice` and `parallel_tool_calls`, from all the fields that affect them. */
bool translate_tools(struct context *c);

/* Writes `instructions` and `input`. Call it after translate_tools(). */
bool translate_messages(struct context *c);
