/* The upstream's rejections that sending a changed request can cure. Each means that nothing ran.
 */
#pragma once

#include "translate/request/request.h"

enum rejection {
    REJECTS_NOTHING_KNOWN,
    REJECTS_RESPONSES_API,
    REJECTS_PENALTIES,
    REJECTS_OBJECT_FORM,
    REJECTS_ASKING_FOR_REASONING,
    REJECTS_CARRIED_REASONING,
};

/* A rejection counts only if it names something that was `sent`. `status` is the upstream's own,
 * and the error's `param` has not been renamed. */
enum rejection rejection_of(int status, const struct api_error *error,
                            const struct translation *sent);
