/* A strict Chat client, for the tests and the fuzzers. */
#pragma once

#include "translate/reply/reply.h"

/* The upstream's side of an exchange. */
struct delivery {
    const struct slice *bodies; /* one for each choice */
    size_t largest_read;        /* fed alternately in random pieces up to this; 0 for whole */
    uint64_t seed;
    struct reply_options options;
};

/* Appends what the client is sent, a failure included. Returns that failure's status, or 200. */
int client_receive(const struct reply_spec *spec, struct delivery delivery, struct buf *output);

/* Assembles either form of output into one: the top-level members, and for each choice the members
 * of its message that are not empty, its logprobs and its finish_reason. After a failure it is the
 * error alone. Returns NULL, or the rule of the Chat API that the output breaks. */
const char *client_assemble(const struct reply_spec *spec, struct slice output, struct buf *answer);
