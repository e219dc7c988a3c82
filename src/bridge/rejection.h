/* The upstream's refusals that sending a changed request can mend. Each means that nothing was run.
 */
#pragma once

#include "json/api_error.h"

enum rejection {
    REJECTS_NOTHING_KNOWN,
    REJECTS_RESPONSES_API,
    REJECTS_PENALTIES,
    REJECTS_OBJECT_FORM,
    REJECTS_ASKING_FOR_REASONING,
    REJECTS_CARRIED_REASONING,
};

/* What the request had in it; a refusal counts only if it names one of those. */
struct request_traits {
    bool has_penalties;
    bool streams;
    bool asks_for_reasoning;
    bool carries_reasoning;
};

/* `status` is the upstream's own, and the error's `param` has not been renamed. */
enum rejection rejection_of(int status, const struct api_error *error,
                            struct request_traits traits);
