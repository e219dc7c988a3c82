/* Inside bridge/: what an upstream's error says about the request that it rejects. */
#pragma once

#include "translate/request/request.h"

/* What was rejected. */
struct attempt {
    const struct chat_request *request;
    const struct request_options *options;
    const struct translation *translation;
};

struct rejection {
    struct capabilities named; /* what it says that the model needs or does not take */
    bool is_final;             /* see rejection_is_final() */
    bool says_unsupported;     /* it objects to a field as such, and not to its value */
    bool model_needs_chat;     /* the Responses endpoint does not serve the model */
    bool blames_allowance;     /* the allowance for reasoning may have made the limit too high */
    bool mentions_item;
};

/* The error's `param` must be the upstream's own, not yet renamed to Chat's. */
struct rejection rejection_read(const struct api_error *error, struct attempt attempt);

/* Whether the error is about policy, context length, credentials or quota. Such a request is never
 * tried in another way or at another endpoint. */
bool rejection_is_final(const struct api_error *error);

/* Whether an error says only that this endpoint does not take the request: it is neither final, nor
 * one that trying again later could cure. */
bool rejection_is_by_endpoint(const struct api_error *error);

/* Whether the upstream could not decrypt reasoning that was sent back to it. */
bool rejection_is_of_stale_reasoning(const struct api_error *error);

/* Whether carried reasoning may be the cause: it is stale, or the error gives no other cause. */
bool rejection_may_be_of_reasoning(const struct api_error *error);
