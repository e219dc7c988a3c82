/* Messages about a file that should be JSON text. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* The name to use in messages: the path, or "standard input" for "-". */
const char *input_name(const char *path);

/* Why a file that begins with these bytes (four suffice) is not UTF-8 text, or NULL. */
const char *encoding_problem(struct slice start);

/* Appends "invalid JSON: CAUSE" and the error's position. `text` begins on line `first_line`. */
void describe_syntax(struct buf *out, struct slice text, size_t first_line,
                     struct json_error error);
