/* How much memory translating a request may take, beyond the request itself. */
#pragma once

#include "translate/chat_request.h"

/* A generous estimate, which walks the whole request. */
size_t workspace_estimate(const struct chat_request *request);

/* An upper bound on workspace_estimate() that does not walk the messages. */
size_t workspace_bound(const struct chat_request *request);
