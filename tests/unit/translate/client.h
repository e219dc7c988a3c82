/* A strict Chat client, for the tests and the fuzzers. */
#pragma once

#include "translate/reply/chat_observer.h"
#include "translate/reply/reply.h"

/* The upstream's side of an exchange. */
struct delivery {
    const struct slice *bodies; /* one for each choice */
    size_t largest_read;        /* fed alternately in random pieces up to this; 0 for whole */
    uint64_t seed;
    struct reply_options options;
    bool heartbeats;               /* one before each read */
    struct reply_summary *summary; /* receives the reply's, unless NULL */
};

/* Appends what the client is sent, a failure included. Returns that failure's status, or 200. */
int client_receive(const struct reply_spec *spec, struct delivery delivery, struct buf *output);

/* What the Chat observer makes of a body, fed in random pieces up to that size; 0 for whole. */
struct reply_summary client_observe(struct slice body, size_t largest_read);

/* Appends a summary as text, such as "stop=1 refusals=0 usage=1,2,3,-1,-1,-1". */
void describe_summary(const struct reply_summary *summary, struct buf *out);

/* Assembles either form of output into one: the top-level members, and for each choice the members
 * of its message that are not empty, its logprobs and its finish_reason. After a failure it is the
 * error alone. Returns NULL, or the rule of the Chat API that the output breaks. */
const char *client_assemble(const struct reply_spec *spec, struct slice output, struct buf *answer);
