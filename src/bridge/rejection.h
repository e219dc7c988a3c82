/* Inside bridge/: what an upstream's error says about the request that it rejects. */
#pragma once

#include "bridge/evidence.h"

struct rejection {
    struct capabilities named;  /* what the error says that the model needs or does not take */
    struct capabilities lesson; /* the part of that which holds for other requests too */
    bool is_final;      /* it is about policy, length or the account, or the model has run */
    bool is_about_form; /* so Chat, which has another form, may take the request */
    bool names_endpoint;
    bool model_needs_chat; /* the Responses endpoint does not serve the model */
    bool blames_allowance; /* the allowance for reasoning may have made the limit too high */
    bool mentions_effort;
    bool mentions_item;
};

/* The error's `param` must be the upstream's own, not yet renamed to Chat's. */
struct rejection rejection_read(const struct api_error *error, struct attempt attempt);

/* Whether an error says only that this endpoint does not take the request: it is neither final, nor
 * one that trying again later could cure. */
bool rejection_is_by_endpoint(const struct api_error *error);

/* Whether the upstream could not decrypt reasoning that was sent back to it. */
bool rejection_is_of_stale_reasoning(const struct api_error *error);

/* Whether carried reasoning may be the cause: it is stale, or the error gives no other cause. */
bool rejection_may_be_of_reasoning(const struct api_error *error);
