/* Inside bridge/: what to do when the upstream answers a call with an error. */
#pragma once

#include "translate/request/request.h"

enum remedy_kind {
    REMEDY_NONE,              /* the error is the answer */
    REMEDY_ADJUST,            /* resend, adapted to what the error says of the model */
    REMEDY_LESS_ALLOWANCE,    /* resend with a smaller allowance for reasoning */
    REMEDY_WITHOUT_REASONING, /* resend without the carried reasoning */
    REMEDY_CHAT_MODEL,        /* the model is served only by the Chat endpoint */
    REMEDY_LAST_RESORT,       /* try the Chat endpoint once */
};

struct remedy {
    enum remedy_kind kind;
    struct capabilities adjustment;
    struct capabilities lesson; /* the part of it that holds for later requests, if it works */
};

/* What was rejected. */
struct attempt {
    const struct chat_request *request;
    const struct request_options *options;
    const struct translation *translation;
};

/* The remedies run out, if each is applied to the options. `status` is the upstream's
 * own, and the error's `param` has not been renamed. */
struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt);

/* Whether the error is about policy, context length, credentials or quota. Such a request is never
 * tried in another way or at another endpoint. */
bool rejection_is_final(const struct api_error *error);

/* Whether an error says only that this endpoint does not take the request: it is neither final, nor
 * one that trying again later could cure. */
bool rejection_is_by_endpoint(const struct api_error *error);

/* Whether the upstream could not decrypt reasoning that was sent back to it. */
bool rejection_is_of_stale_reasoning(const struct api_error *error);

/* Whether that is so, or the upstream objects to the request and gives no other cause. */
bool rejection_may_be_of_reasoning(const struct api_error *error);
