/* The table that says what happens to each top-level field of a Chat request. */
#pragma once

#include "translate/request/context.h"

struct field_mapping;

/* Translates a field. `value` has already been checked against the row's `kinds`. */
typedef bool field_handler(struct context *c, const struct field_mapping *mapping,
                           const json *value);

/* Whether the proxy may drop a field that the upstream does not take. */
enum field_role {
    ROLE_ESSENTIAL,
    ROLE_HINT,           /* may be dropped: the answer is still right without it */
    ROLE_TUNING,         /* tuned for one model, so it may be dropped for a renamed model */
    ROLE_RESPONSES_ONLY, /* the Chat endpoint would ignore it, so the request must not go there */
};

struct field_mapping {
    struct slice chat;
    unsigned kinds;
    enum fate fate;        /* its fate if it has an effect; docs/compatibility.md must agree */
    const char *responses; /* its Responses name, if any: "user", "text.format" */
    field_handler *handle; /* NULL if the field is translated by code outside the table */
    const char *why;       /* the reason given when it is dropped or refused */
    enum field_role role;
    const char *chat_default; /* a number or a name that means the same as leaving the field out */
};

extern const struct field_mapping field_mappings[];
extern const size_t field_mapping_count;

/* NULL for a field that is not in the table; such fields are passed on unchanged. */
const struct field_mapping *field_mapping_find(struct slice name);

/* The set that holds only this field; empty for NULL. */
static inline field_set field_bit(const struct field_mapping *mapping) {
    return mapping ? (field_set)1 << (mapping - field_mappings) : 0;
}

/* Whether the field may be left out of a request, once the upstream has rejected it. */
bool may_drop_field(const struct field_mapping *mapping, const json *value, bool renamed);

/* Whether to leave the field out: the model does not take it, and the request can do without. */
bool must_leave_out(const struct context *c, const struct field_mapping *mapping,
                    const json *value);

/* Handles the fields that the model's capabilities list as native, chat_only or dropped, and
 * removes the handled ones from `c->fields`. */
void adapt_fields(struct context *c);

/* Writes or refuses a field that is not in the table. */
void put_extra_field(struct context *c, const json *field);

/* For a renamed model, chooses `c->out->effort`, which replaces the request's own effort. If the
 * effort is none, also writes the field that turns thinking off in the server's chat template. */
void choose_effort(struct context *c);

/* The tokens to add to `limit`, to make room for reasoning that the application did not expect. */
int64_t reasoning_allowance(const struct context *c, int64_t limit);

/* Whether a Chat request with this value behaves differently from one without the field. */
bool has_effect(const struct field_mapping *mapping, const json *value);

/* If a built-in tool's calls cannot be handed to a Chat client, returns the reason; otherwise
 * NULL. */
const char *why_untranslatable(const json *tool);

/* Writes `tools`, `tool_choice` and `parallel_tool_calls`, from all the fields that affect them. */
bool translate_tools(struct context *c);

/* Writes `instructions` and `input`. Call it after translate_tools(). */
bool translate_messages(struct context *c);
