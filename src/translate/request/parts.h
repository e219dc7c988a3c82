/* Writing a message's content in each of the forms that Responses needs. */
#pragma once

#include "translate/request/context.h"

/* Writes content as a string or a list of input parts. If the message has a `name`, the text starts
 * with "NAME: ". */
bool put_content(struct context *c, const struct path *path, const char *key, const json *content,
                 const json *name);

/* Writes one input part. If `*name` is set and the part is text, starts the text with "NAME: " and
 * clears `*name`. */
bool put_part(struct context *c, const struct path *path, const json *object, const json **name);

/* Whether content is text and nothing else, not even a cache breakpoint. */
bool is_plain_text(const json *content);

/* Whether content is empty, or has only text or refusal parts that are empty. */
bool is_blank(const json *content);

/* Appends the content's text, including refusal parts, to an open JSON string. `*separator` goes
 * before each non-empty piece, and is then set to `later_separator`. */
bool add_content_text(struct context *c, const struct path *path, const json *content,
                      const char **separator, const char *later_separator);

bool has_screenshot(const json *content);

/* Writes content as the output of a computer call. */
bool put_screenshot(struct context *c, const struct path *path, const json *content);
