/* What OpenAI would say of a schema that is sent with `strict: true`. */
#pragma once

#include "json/json.h"

/* Valid during the call that reports it. */
struct schema_fault {
    bool is_error; /* OpenAI answers 400; else a warning: its documentation does not say */
    const char *rule;
    const char *path;
    const char *message;
    const char *remedy;
};

struct fault_listener {
    void (*hear)(void *context, const struct schema_fault *fault);
    void *context;
};

/* Reports every fault. Paths continue `path`, which says where the schema stands: "$" if alone. */
void schema_lint(const json *schema, const char *path, bool fine_tuned,
                 struct fault_listener listener);
