/* Finds what OpenAI would reject in a schema that is sent with `strict: true`. */
#pragma once

#include "json/json.h"

/* The texts are valid only during the on_problem() call. */
struct schema_problem {
    /* True if OpenAI answers 400. False for a warning: the construct is not documented to work. */
    bool is_error;
    const char *rule;
    const char *path;
    const char *message;
    const char *remedy;
};

struct problem_listener {
    void (*on_problem)(void *context, const struct schema_problem *problem);
    void *context;
};

/* Reports every problem to `listener`. `path` is the schema's location in its document ("$" if the
 * schema is the whole document), and is the prefix of each problem's path. */
void schema_lint(const json *schema, const char *path, bool fine_tuned,
                 struct problem_listener listener);
