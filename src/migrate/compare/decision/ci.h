/* Writes a decision for a CI system, as Markdown or JUnit XML. Neither holds a prompt or a reply,
 * but a check's text may quote single words of the replies. */
#pragma once

#include "migrate/compare/decision/decision.h"

/* For a comment on a pull request. */
void ci_add_markdown(const struct decision *decision, struct buf *out);

/* Writes a test case for each check. A failed check is a JUnit failure, and a check in doubt is an
 * error. */
void ci_add_junit(const struct decision *decision, struct buf *out);
