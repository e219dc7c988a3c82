/* The states of a bridge, and the steps that it may take between them. The usual way is
 *
 *   NEW ─▶ LOOKING_UP ─▶ TRANSLATING ─▶ SENDING ─▶ READING ─▶ DONE
 *
 * - TRANSLATING goes to IDENTIFYING and back, if the kind of server matters and is not known.
 * - SENDING, READING and RELAYING go back to TRANSLATING to send the request again.
 * - NEW, TRANSLATING, SENDING and READING go to RELAYING if Chat is to answer.
 * - A failure, or a client that leaves, leads to DONE from any state. */
#pragma once

#include <stdbool.h>

enum bridge_state {
    BRIDGE_NEW,         /* waiting for the loop's next turn */
    BRIDGE_LOOKING_UP,  /* finding the reasoning of the earlier turns in the request */
    BRIDGE_TRANSLATING, /* writing the Responses request, perhaps on another thread */
    BRIDGE_IDENTIFYING, /* asking what kind of server the upstream is */
    BRIDGE_SENDING,     /* waiting for the upstream to accept or reject each call */
    BRIDGE_READING,     /* every call was accepted; the reply is being translated */
    BRIDGE_RELAYING,    /* the upstream's Chat endpoint answers, and nothing is translated */
    BRIDGE_DONE,
    BRIDGE_STATE_COUNT
};

static inline bool bridge_may_step(enum bridge_state from, enum bridge_state to) {
    static const bool steps[BRIDGE_STATE_COUNT][BRIDGE_STATE_COUNT] = {
        [BRIDGE_NEW] = {[BRIDGE_LOOKING_UP] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_LOOKING_UP] = {[BRIDGE_TRANSLATING] = true},
        [BRIDGE_TRANSLATING] =
            {[BRIDGE_IDENTIFYING] = true, [BRIDGE_SENDING] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_IDENTIFYING] = {[BRIDGE_TRANSLATING] = true},
        [BRIDGE_SENDING] =
            {[BRIDGE_READING] = true, [BRIDGE_TRANSLATING] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_READING] = {[BRIDGE_TRANSLATING] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_RELAYING] = {[BRIDGE_TRANSLATING] = true, [BRIDGE_RELAYING] = true},
    };
    return to == BRIDGE_DONE ? from != BRIDGE_DONE : steps[from][to];
}
