/* The states of a bridge, and the steps that it may take between them.
 *
 *   NEW ─▶ IDENTIFYING ─▶ LOOKING_UP ─▶ TRANSLATING ─▶ SENDING ─▶ READING ─▶ DONE
 *    │ └────────────────────▲             │    ▲        │   │                 ▲
 *    │                                    │    └────────┘   │                 │
 *    └────────────────────────────────────┴─▶ RELAYING ◀────┘                 │
 *                                                 └───────────────────────────┘
 *
 * A failure, or a client that leaves, leads to DONE from any state. RELAYING goes back to
 * TRANSLATING if the Chat endpoint rejects a request that only a lesson sent there. */
#pragma once

#include <stdbool.h>

enum bridge_state {
    BRIDGE_NEW,         /* waiting for the loop's next turn */
    BRIDGE_IDENTIFYING, /* asking what server the upstream is, if that matters and is not known */
    BRIDGE_LOOKING_UP,  /* finding the reasoning of the earlier turns in the request */
    BRIDGE_TRANSLATING, /* writing the Responses request, perhaps on another thread */
    BRIDGE_SENDING,     /* waiting for the upstream to accept or reject each call */
    BRIDGE_READING,     /* every call was accepted; the reply is being translated */
    BRIDGE_RELAYING,    /* the upstream's Chat endpoint answers, and nothing is translated */
    BRIDGE_DONE,
    BRIDGE_STATE_COUNT
};

static inline bool bridge_may_step(enum bridge_state from, enum bridge_state to) {
    static const bool steps[BRIDGE_STATE_COUNT][BRIDGE_STATE_COUNT] = {
        [BRIDGE_NEW] =
            {[BRIDGE_IDENTIFYING] = true, [BRIDGE_LOOKING_UP] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_IDENTIFYING] = {[BRIDGE_LOOKING_UP] = true},
        [BRIDGE_LOOKING_UP] = {[BRIDGE_TRANSLATING] = true},
        [BRIDGE_TRANSLATING] = {[BRIDGE_SENDING] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_SENDING] =
            {[BRIDGE_READING] = true, [BRIDGE_TRANSLATING] = true, [BRIDGE_RELAYING] = true},
        [BRIDGE_RELAYING] = {[BRIDGE_TRANSLATING] = true},
    };
    return to == BRIDGE_DONE ? from != BRIDGE_DONE : steps[from][to];
}
