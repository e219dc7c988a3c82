/* Finds what OpenAI would reject in a schema that is sent with `strict: true`. */
#pragma once

#include "json/json.h"

/* The texts are valid only during the on_problem() call. */
struct schema_problem {
    bool is_error; /* OpenAI answers 400. If false, a warning: it is not documented to work */
    const char *rule;
    const char *path;
    const char *message;
    const char *remedy;
};

struct problem_listener {
    void (*on_problem)(void *context, const struct schema_problem *problem);
    void *context;
};

/* Reports every problem. `path` is where the schema is in its document ("$" if it is the whole
 * document), and each problem's path starts with it. */
void schema_lint(const json *schema, const char *path, bool fine_tuned,
                 struct problem_listener listener);
