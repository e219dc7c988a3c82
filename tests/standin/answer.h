/* What the stand-in says to a request. Every answer is canned: there is no model. */
#pragma once

#include "base/buf.h"

enum answer_kind { ANSWER_TEXT, ANSWER_REFUSAL, ANSWER_CALL };

struct answer {
    enum answer_kind kind;
    struct buf text; /* the message's text, or the tool call's arguments */
    struct buf tool;
    bool stream;
    bool chat_only;    /* the Responses endpoint rejects the request */
    bool reasons;      /* an encrypted reasoning item comes first */
    uint64_t logprobs; /* alternatives for each word; 0 for no logprobs */
    uint64_t gap_ms;   /* between a stream's words */
    uint64_t input_tokens;
};

/* The answer that suits a Responses request. False if `body` is not a JSON object. */
bool answer_from_request(struct answer *answer, struct slice body);

/* The answer that an X-Standin header specifies, whatever the body says: a list such as
 * "words=100 stream=1 gap=20 logprobs=5 json=1 call=1 reasons=1 chat_only=1". False if it is not
 * such a list. */
bool answer_from_spec(struct answer *answer, struct slice spec);

/* Removes and returns the first word, with the space before it. One word counts as one token. */
struct slice take_word(struct slice *text);

/* Frees its buffers and resets it to `{0}`. */
void answer_free(struct answer *answer);
