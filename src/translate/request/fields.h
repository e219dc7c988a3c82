/* The fate of every top-level field, a row each. */
#pragma once

#include "translate/request/context.h"

struct field_mapping;

/* Is given a value of one of the row's kinds. */
typedef bool field_handler(struct context *c, const struct field_mapping *mapping,
                           const json *value);

enum treatment { TRANSLATED, EMULATED, DROPPED, REFUSED };

struct field_mapping {
    struct slice chat;
    unsigned kinds;
    enum treatment treatment; /* of a value that does something; docs/compatibility.md agrees */
    const char *responses;    /* what it becomes, if anything: "user", "text.format" */
    field_handler *handle;    /* NULL if the code that writes `responses` reads the field itself */
    const char *why;          /* it is dropped or refused */
};

extern const struct field_mapping field_mappings[];
extern const size_t field_mapping_count;

/* NULL for a field that is sent as it is. */
const struct field_mapping *field_mapping_find(struct slice name);
