/* Private to bridge/: the evidence in an upstream's error: what its wording means, and which of the
 * request's names it mentions. */
#pragma once

#include "bridge/error_text.h"
#include "translate/request/request.h"

/* The meanings in wordings.def. */
enum meaning {
    MEANS_POLICY = 1 << 0,
    MEANS_ACCOUNT = 1 << 1, /* credentials or quota */
    MEANS_TOO_LONG = 1 << 2,
    MEANS_MODEL_HAS_RUN = 1 << 3,
    MEANS_CHAT_ONLY = 1 << 4,
    MEANS_UNSUPPORTED = 1 << 5,
    MEANS_OUT_OF_RANGE = 1 << 6,
    MEANS_MALFORMED = 1 << 7,
    MEANS_INVALID_PAYLOAD = 1 << 8, /* all that Azure Foundry says if reasoning lacks its id */
    MEANS_STALE_REASONING = 1 << 9,
    MEANS_LONE_ITEM = 1 << 10, /* reasoning with an id needs the item that followed it */
    MEANS_RESERVED_NAME = 1 << 11,
    MEANS_SYSTEM_ROLE = 1 << 12,
    MEANS_LONG_CACHING_ONLY = 1 << 13,

    /* After one of these, the request is never resent in another form or to another endpoint. */
    MEANS_FINAL = MEANS_POLICY | MEANS_ACCOUNT | MEANS_TOO_LONG | MEANS_MODEL_HAS_RUN,
};

/* The request that was rejected. `{0}` if the request is no longer available. */
struct attempt {
    const struct chat_request *request;
    const struct request_options *options;
    const struct translation *translation;
};

/* The result of evidence_read(). It points into the error, and must not be moved. */
struct evidence {
    struct attempt attempt;
    struct api_error wrapped; /* the provider's own error, if a gateway has wrapped it */
    struct error_text text;
    struct slice blamed; /* the error's `param`, if it names a request field other than `model` */
    unsigned code_meanings; /* from the matching rows of wordings.def that test the code */
    unsigned meanings;      /* from all matching rows */
};

/* The error's `param` must be the upstream's own, not yet renamed to Chat's. */
void evidence_read(struct evidence *evidence, const struct api_error *error,
                   struct attempt attempt);
void evidence_free(struct evidence *evidence);

/* Whether the error is about the field at `path`, such as "reasoning.summary". If the error's
 * `param` names a field, only `param` is compared. Otherwise the message must contain the last part
 * of `path` ("summary"). False if `path` is NULL. */
bool evidence_names(const struct evidence *evidence, const char *path);

/* Whether the message has `name` as code: quoted, with an underscore, or in a path. */
bool evidence_quotes(const struct evidence *evidence, const char *name);

/* Whether the request that was sent has the string `value` in a member named `key`. */
bool evidence_was_sent(const struct evidence *evidence, const char *key, struct slice value);

/* Whether the error's `param` blames a field, or its message quotes a name from the request. */
bool evidence_points_into_request(const struct evidence *evidence);

bool evidence_names_endpoint(const struct evidence *evidence);
