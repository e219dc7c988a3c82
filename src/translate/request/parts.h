/* Writing a message's content in each of the forms that Responses needs. */
#pragma once

#include "translate/request/context.h"

/* Writes content as a string or a list of input parts. A message's `name` goes before its text. */
bool put_content(struct context *c, const struct path *path, const char *key, const json *content,
                 const json *name);

/* Writes one input part. If it is text, the message's `*name` goes first and is set to NULL. */
bool put_part(struct context *c, const struct path *path, const json *object, const json **name);

/* Whether content is text and nothing else, not even a cache breakpoint. */
bool is_plain_text(const json *content);

/* Whether content has neither text nor a part of another type. */
bool is_blank(const json *content);

/* Appends its text, and that of its refusal parts, to an open string. `*separator` goes before each
 * piece that is not empty, and is then set to `later_separator`. */
bool add_content_text(struct context *c, const struct path *path, const json *content,
                      const char **separator, const char *later_separator);

bool has_screenshot(const json *content);

/* Writes content as the output of a computer call. */
bool put_screenshot(struct context *c, const struct path *path, const json *content);
