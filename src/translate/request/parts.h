/* A message's content, in each of the shapes that Responses wants it in. */
#pragma once

#include "translate/request/context.h"

/* As a string or a list of input parts, under `key`. A `speaker` is put before the text. */
bool put_content(struct context *c, const struct place *place, const char *key, const json *content,
                 const json *speaker);

/* Whether content is text and nothing else, not even a cache breakpoint. */
bool is_plain_text(const json *content);

/* Whether it has no text in it, and no other part. */
bool is_blank(const json *content);

/* Appends its text, and that of its refusal parts, to an open string. `*joint` goes before each
 * piece that is not empty, and is then set to `later_joint`. */
bool add_content_text(struct context *c, const struct place *place, const json *content,
                      const char **joint, const char *later_joint);

bool has_screenshot(const json *content);

/* As the output of a computer call. */
bool put_screenshot(struct context *c, const struct place *place, const json *content);
