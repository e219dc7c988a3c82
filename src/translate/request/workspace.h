/* How much memory translating a request may take, beyond the request itself. */
#pragma once

#include "translate/chat_request.h"

/* A generous estimate, which walks the whole request. */
size_t workspace_estimate(const struct chat_request *request);

/* At least as much as the estimate, at no cost. */
size_t workspace_bound(const struct chat_request *request);
