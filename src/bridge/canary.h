/* Which side of a canary a request takes. A conversation gets a number from 0 up to 1, and is on
 * the old side if that is below the rule's `chat` share.
 *
 * The number is a hash of the first user message, which every turn repeats. That fails for an
 * application whose requests all open alike, with few-shot examples or a greeting. No single
 * request shows that, so the proxy watches for forks: points in a conversation from which requests
 * go on in many different ways. The hash then covers the user messages up to the one after the last
 * fork. */
#pragma once

#include "translate/chat_request.h"

/* The forks that have been seen, in about 1 MB. Threads share it. */
struct canary;

/* How many branches make a fork. These first ones keep the number that they began with. */
enum { FORK_BRANCHES = 8 };

struct canary *canary_new(void);
void canary_free(struct canary *canary);

/* Learns from the request, and returns its number. With a NULL `canary`, no fork is known. */
double canary_number(struct canary *canary, const struct chat_request *request);
