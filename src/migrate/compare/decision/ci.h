/* A decision for a CI system. Neither form holds a prompt or a reply, but a check's text may quote
 * single words of the replies. */
#pragma once

#include "migrate/compare/decision/decision.h"

/* For a comment on a pull request. */
void ci_add_markdown(const struct decision *decision, struct buf *out);

/* A test case for each check. One that fails is a failure, and one in doubt an error. */
void ci_add_junit(const struct decision *decision, struct buf *out);
