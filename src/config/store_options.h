/* The option types for carry-store, the Redis or Valkey server through which replicas share
 * reasoning. */
#pragma once

#include "config/option.h"
#include "upstream/redis_url.h"

OPTION_TYPE(redis_url, struct redis_url); /* `{0}` if empty */
OPTION_TYPE(password, const char *);      /* unlike a key, it may hold spaces; NULL for none */
