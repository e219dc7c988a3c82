/* Serialises an answer, in the shapes and sizes that OpenAI sends. */
#pragma once

#include "answer.h"

void wire_add_response(struct buf *out, const struct answer *answer);

/* The answer's text as a Chat completion. */
void wire_add_completion(struct buf *out, const struct answer *answer);

/* How far a stream has come. `{0}` is its start. */
struct stream_position {
    size_t text_sent;
    int64_t events_sent;
};

/* Appends the next word's event, with those that open the stream before the first word and those
 * that close it after the last. Returns whether more is to come. */
bool wire_add_events(struct buf *out, const struct answer *answer,
                     struct stream_position *position);

/* The same for a stream of Chat chunks. */
bool wire_add_chunks(struct buf *out, const struct answer *answer,
                     struct stream_position *position);
