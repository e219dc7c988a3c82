/* Inside bridge/: what an upstream's error shows: the meanings of its wording, and which of the
 * names that the proxy sent it mentions. */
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
    MEANS_INVALID_PAYLOAD = 1 << 8, /* Azure Foundry's only word for reasoning without its id */
    MEANS_STALE_REASONING = 1 << 9,
    MEANS_LONE_ITEM = 1 << 10, /* reasoning with an id needs the item that followed it */
    MEANS_RESERVED_NAME = 1 << 11,
    MEANS_SYSTEM_ROLE = 1 << 12,
    MEANS_LONG_CACHING_ONLY = 1 << 13,

    /* The request is never tried in another way, or at another endpoint. */
    MEANS_FINAL = MEANS_POLICY | MEANS_ACCOUNT | MEANS_TOO_LONG | MEANS_MODEL_HAS_RUN,
};

/* What was rejected. `{0}` if that is no longer known. */
struct attempt {
    const struct chat_request *request;
    const struct request_options *options;
    const struct translation *translation;
};

/* It borrows from the error, and must not be moved. */
struct evidence {
    struct attempt attempt;
    struct api_error wrapped; /* the provider's own error, if a gateway has wrapped it */
    struct error_text text;
    struct slice blamed;    /* the error's `param`, if that is in the request and not the model */
    unsigned code_meanings; /* of the rows that match the code */
    unsigned meanings;      /* of all rows that match */
};

/* The error's `param` must be the upstream's own, not yet renamed to Chat's. */
void evidence_read(struct evidence *evidence, const struct api_error *error,
                   struct attempt attempt);
void evidence_free(struct evidence *evidence);

/* Whether the error is about the field at `path`, such as "reasoning.summary": by its `param` or,
 * if that blames no field, by the last name of the path in its message. False for NULL. */
bool evidence_names(const struct evidence *evidence, const char *path);

/* Whether the message writes the name as code. */
bool evidence_quotes(const struct evidence *evidence, const char *name);

/* Whether the request that was sent has the string `value` in a member named `key`. */
bool evidence_was_sent(const struct evidence *evidence, const char *key, struct slice value);

/* Whether the error blames a field, or writes as code a name that was sent. */
bool evidence_points_into_request(const struct evidence *evidence);

bool evidence_names_endpoint(const struct evidence *evidence);
