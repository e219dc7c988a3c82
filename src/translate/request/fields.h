/* The table that says what happens to each top-level field of a Chat request. */
#pragma once

#include "translate/request/context.h"

struct field_mapping;

/* Translates a field. `value` has already been checked against the row's `kinds`. */
typedef bool field_handler(struct context *c, const struct field_mapping *mapping,
                           const json *value);

struct field_mapping {
    struct slice chat;
    unsigned kinds;
    enum fate fate;        /* unless the value has no effect; docs/compatibility.md must agree */
    const char *responses; /* what it becomes, if anything: "user", "text.format" */
    field_handler *handle; /* NULL if the code that writes `responses` reads the field itself */
    const char *why;       /* the reason given when it is dropped or refused */
};

extern const struct field_mapping field_mappings[];
extern const size_t field_mapping_count;

/* NULL for a field that is sent as it is. */
const struct field_mapping *field_mapping_find(struct slice name);

/* Writes `tools`, `tool_choice` and `parallel_tool_calls`, from all the fields that affect them. */
bool translate_tools(struct context *c);

/* Writes `instructions` and `input`. Call it after translate_tools(). */
bool translate_messages(struct context *c);
