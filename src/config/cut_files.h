/* A file that is cut short may still parse. So a reload that nobody asked for must not do what a
 * cut could have done by accident, where that would let a stranger in or send prompts elsewhere. */
#pragma once

#include "config/config.h"

/* Returns false, with the cause and the remedy in `why`, if `reloaded` may be from such a file. */
bool check_no_file_is_cut(const struct config *reloaded, const struct config *running,
                          struct buf *why);
