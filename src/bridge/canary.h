/* Decides whether a request goes to a rule's old model or its new one. Each conversation gets a
 * number in [0, 1), and stays on the old model if the number is below the rule's `chat` share.
 *
 * The number is a hash of the first user message, which every turn repeats. But if all of an
 * application's conversations open alike, with few-shot examples or a greeting, they would all get
 * the same number. So the proxy compares requests to find forks: points from which conversations
 * continue in many different ways. The hash then covers every user message before the last fork,
 * and the first one after it. */
#pragma once

#include "translate/chat_request.h"

/* A table of the forks that have been seen, of about 1 MB. Threads share it. */
struct canary;

/* A point in a conversation becomes a fork once this many different continuations (branches) have
 * been seen. Conversations on these first branches keep the number that they had before. */
enum { FORK_BRANCHES = 8 };

struct canary *canary_new(void);
void canary_free(struct canary *canary);

/* Records the request's branches, and returns the request's number. With a NULL `canary`, only the
 * first user message counts. */
double canary_number(struct canary *canary, const struct chat_request *request);
