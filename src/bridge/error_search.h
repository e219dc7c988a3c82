/* Inside bridge/: finds phrases and field names in an upstream's error, however the server spells
 * them. Case is ignored, so give phrases and names in lower case. */
#pragma once

#include "json/api_error.h"

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Whether the start of the text has one of the phrases, which end in NULL. A space in a phrase
 * matches a space, an underscore, a dash or nothing. */
bool has_phrase(const struct buf *text, const char *const *phrases);

/* Whether the error's `code` or `type` has one of the phrases. */
bool error_has_code(const struct api_error *error, const char *const *phrases);

/* The field in the error's `param`. It is empty if that is "model", which does not say what the
 * model objects to. */
struct slice error_blamed_field(const struct api_error *error);

/* Whether the message has `name` as a whole word. Underscores are optional: top_p finds topP. */
bool error_mentions(const struct api_error *error, struct slice name);

/* Whether the error is about the request's field of that name, going by its `param` or, if that
 * blames no field, its message. False if `name` is NULL. */
bool error_names(const struct api_error *error, const char *name);
