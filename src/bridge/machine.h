/* Private to bridge/: the state machine that state.h draws. preparing.c, sending.c, reading.c and
 * relaying.c each hold some of its states, and bridge.c holds what all states share. */
#pragma once

#include "base/thread.h"
#include "bridge/calls.h"
#include "bridge/carry_over.h"
#include "bridge/collector.h"
#include "bridge/identify.h"
#include "bridge/outbound.h"
#include "bridge/output.h"
#include "translate/reply/chat_observer.h"

/* A call to the upstream's Chat endpoint, whose reply is relayed to the client as it arrives. */
struct chat_call {
    struct relay relay;
    struct collector error; /* holds back an error reply, which may be handled and not passed on */
    bool is_success;
    struct chat_observer observer; /* scans a successful reply for usage and finish reasons */
};

struct bridge {
    enum bridge_state state;
    struct loop *loop;
    struct bridge_options options;
    struct bridge_shared shared;
    struct outcome *outcome;
    struct buf *sent;
    struct claim memory;
    struct task start;
    struct offload offload; /* the work may outlive `outcome`, and so must not touch it */
    int64_t translation_time;

    struct outbound *outbound; /* NULL once the request cannot be sent again */
    struct translation translation;
    struct carry_over carry_over;
    struct identification *identification;
    uint64_t model_key;            /* the model's key in the table of quirks */
    struct capabilities known;     /* what had been learned of the model when the request began */
    struct capabilities suspected; /* inferred from rejections; learned if the resend is accepted */

    struct calls calls;
    struct reply_spec spec;
    struct reply *reply;
    struct timer usage_wait;
    struct chat_call *chat_call;
    struct output output;
};

/* The first step into each group of states. */
void bridge_start_preparing(void *context);
void bridge_start_translating(struct bridge *bridge);
void bridge_start_sending(struct bridge *bridge);
void bridge_start_reading(struct bridge *bridge);
void bridge_start_relaying(struct bridge *bridge, enum chat_cause cause);

/* sending.c: the callbacks for the calls to the Responses endpoint. */
extern const struct call_events bridge_call_events;

/* reading.c */

/* Creates `bridge->reply`, to translate the replies of the calls that are about to be sent. */
void bridge_prepare_reply(struct bridge *bridge);

/* Sends the client any newly translated output, and ends the reply if it is complete or has
 * failed. */
void bridge_flush_reply(struct bridge *bridge);

/* Frees the request if the upstream is streaming and the request is no longer needed. Otherwise
 * does nothing, so call it again as the reply arrives. */
void bridge_release_request_of_stream(struct bridge *bridge);

/* relaying.c: cancels and frees any call to Chat, and adds its reply's usage to the outcome. */
void bridge_stop_relaying(struct bridge *bridge);

/* bridge.c */

/* The only place where the state changes. */
void bridge_set_state(struct bridge *bridge, enum bridge_state state);

/* Whether no call has been accepted, and the client has been sent nothing but heartbeats. */
bool bridge_can_start_over(const struct bridge *bridge);

/* Like bridge_can_start_over(), but false after a heartbeat too, since a reply from Chat is relayed
 * with its own status and headers. */
bool bridge_can_take_chat(const struct bridge *bridge);

void bridge_learn(struct bridge *bridge, struct capabilities learned);

/* Claims the bridge's current memory use from the budget. If the budget has no room, fails the
 * request and returns false. */
bool bridge_claim_memory(struct bridge *bridge);

void bridge_release_request(struct bridge *bridge);
void bridge_release_reply(struct bridge *bridge);

/* Cancels everything that could still use `bridge->reply`: the calls to Responses, the timers, and
 * a wait for the store. */
void bridge_stop_reading(struct bridge *bridge);

/* Stops all work and completes the outcome. Ending the client's reply is left to the caller. */
void bridge_finish(struct bridge *bridge);

void bridge_fail(struct bridge *bridge, const struct api_error *error);

/* Fails with `outbound->error`, which comes from the latest translation or rejection. */
void bridge_fail_as_rejected(struct bridge *bridge);
