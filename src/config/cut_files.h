/* A truncated file may still parse. So an automatic reload refuses a change that looks like
 * truncation and could admit unauthorised clients or send prompts to the wrong server. SIGHUP skips
 * these checks. */
#pragma once

#include "config/config.h"

/* Returns false, with the cause and the remedy in `why`, if `reloaded` may have come from a
 * truncated file. */
bool check_no_file_is_cut(const struct config *reloaded, const struct config *running,
                          struct buf *why);
