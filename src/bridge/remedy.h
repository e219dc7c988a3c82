/* Private to bridge/: what to do when the upstream answers a call with an error. */
#pragma once

#include "bridge/rejection.h"

enum remedy_kind {
    REMEDY_NONE,              /* the error goes to the client */
    REMEDY_ADJUST,            /* resend, adapted to what the error says of the model */
    REMEDY_LESS_ALLOWANCE,    /* resend with fewer extra tokens for reasoning */
    REMEDY_WITHOUT_REASONING, /* resend without the carried reasoning */
    REMEDY_CHAT_MODEL,        /* the model is served only by the Chat endpoint */
    REMEDY_LAST_RESORT,       /* try the Chat endpoint once */
};

struct remedy {
    enum remedy_kind kind;
    struct capabilities adjustment; /* for REMEDY_ADJUST */
    struct capabilities lesson; /* the part of `adjustment` to remember if the resend is accepted */
    int64_t allowance;          /* for REMEDY_LESS_ALLOWANCE, in tokens */
};

/* `status` and the error's `param` must be the upstream's own, not yet mapped to Chat's. Resending
 * cannot go on for ever: if the caller applies each remedy before the next attempt, the remedies
 * run out. */
struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt);
