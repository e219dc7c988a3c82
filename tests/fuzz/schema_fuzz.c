/* A schema is linted, made strict, and used on what follows a NUL. */
#include "fuzz/fuzz.h"
#include "schema/strict.h"
#include "schema/validate.h"

static void on_problem(void *context, const struct schema_problem *problem) {
    (void)context;
    REQUIRE(*problem->rule && problem->path[0] == '$' && *problem->message);
}

static void fuzz(struct slice input, struct arena *arena) {
    const struct problem_listener listener = {.on_problem = on_problem};
    const json *schema = json_parse(arena, slice_take_until(&input, '\0'), NULL);
    if (!schema)
        return;
    schema_lint(schema, "$", input.size % 2, listener);
    struct buf out = {0};
    bool made = schema_make_strict(schema, &out, listener);
    struct slice strict = keep(arena, &out);
    REQUIRE(!made || is_json(arena, strict));
    const json *value = json_parse(arena, input, NULL);
    bool valid = !value || schema_validate(schema, value, &out);
    REQUIRE(valid == (keep(arena, &out).size == 0));
}
