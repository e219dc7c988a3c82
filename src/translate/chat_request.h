/* A Chat Completions request as it arrived, and the edits that are made to it before it is sent. */
#pragma once

#include "base/rope.h"
#include "translate/changes.h"
#include "json/api_error.h"
#include "json/json.h"

/* `{0}` is empty. It may be moved by assignment. */
struct chat_request {
    struct buf body;
    struct arena arena;
    const json *root;         /* as the client sent it */
    VEC(const json *) fields; /* the top-level members, after edits */
    bool edited;
    const json *additions; /* fields that are added only when the request is translated */
    changes changes;       /* the edits that are reported to the client */
};

/* Takes ownership of `body`, and checks that it is a JSON object with no repeated key; if not, the
 * error is a 400. Call chat_request_free() in either case. */
bool chat_request_parse(struct chat_request *request, struct buf *body, struct api_error *error);

/* Like chat_request_parse(), and claims `memory` as json_parse_claiming() does. If the budget runs
 * out, the error is a 503. */
bool chat_request_parse_within(struct chat_request *request, struct buf *body, struct claim *memory,
                               struct api_error *error);

/* A top-level field, or NULL. */
const json *chat_request_member(const struct chat_request *request, struct slice name);

ALWAYS_INLINE const json *chat_request_get(const struct chat_request *request, const char *name) {
    return chat_request_member(request, slice_of(name));
}

/* The decoded model name, valid as long as the request; empty if there is none. */
struct slice chat_request_model(struct chat_request *request);

/* Removes a field, and says whether it was there. */
bool chat_request_remove(struct chat_request *request, struct slice name);

/* Sets a top-level field for each member of `object`, which is valid JSON text and is copied. */
void chat_request_set(struct chat_request *request, struct slice object);
void chat_request_set_model(struct chat_request *request, struct slice model);

/* Records the fields that a config rule adds: the members of `object` (valid JSON text, which is
 * copied). Each is translated like a field from the client, unless the client has set that field
 * itself. Added `tools` are appended to the client's tools. */
void chat_request_add(struct chat_request *request, struct slice object);

/* Writes the request as Chat JSON: the original bytes, unless it was edited. `out` borrows from the
 * request. */
void chat_request_write(const struct chat_request *request, struct rope *out);

void chat_request_free(struct chat_request *request);
