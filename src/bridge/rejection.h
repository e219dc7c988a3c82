/* Private to bridge/: works out from an upstream's error why the request was rejected. */
#pragma once

#include "bridge/evidence.h"

struct rejection {
    struct capabilities named;  /* what the error says the model needs, or does not take */
    struct capabilities lesson; /* the part of `named` that holds for other requests too */
    bool is_final;      /* about content policy, length or the account; or the model has run */
    bool is_about_form; /* about the request's form, so the Chat endpoint may accept it */
    bool names_endpoint;
    bool model_needs_chat; /* the Responses endpoint does not serve the model */
    bool blames_allowance; /* the tokens added for reasoning may have made the limit too high */
    bool mentions_effort;
    bool mentions_item;
};

/* The error's `param` must be the upstream's own, not yet renamed to Chat's. */
struct rejection rejection_read(const struct api_error *error, struct attempt attempt);

/* Whether an error means only that this endpoint does not take the request. False if the error is
 * final (see `is_final`), or if the same request might succeed later. */
bool rejection_is_by_endpoint(const struct api_error *error);

/* Whether the upstream could not decrypt reasoning that was sent back to it. */
bool rejection_is_of_stale_reasoning(const struct api_error *error);

/* Whether carried reasoning may be the cause: the error calls it stale, or gives no other cause. */
bool rejection_may_be_of_reasoning(const struct api_error *error);
