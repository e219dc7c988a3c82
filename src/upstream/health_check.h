/* One blocking GET to a server on this machine, for a health check. */
#pragma once

#include "base/buf.h"

/* Returns the HTTP status, or 0 with the cause appended to `why`. `socket_path` names a Unix socket
 * to connect to, or is NULL. No outbound proxy is used. A certificate is not verified: it names the
 * host that clients know, not the local address, and nothing secret is sent. */
int health_check(const char *url, const char *socket_path, int64_t timeout, struct buf *why);
