/* Inside bridge/: one bridge's state. bridge.c decides what to send, legs.c makes the calls, and
 * answer.c speaks to the sink. */
#pragma once

#include "base/budget.h"
#include "bridge/bridge.h"
#include "bridge/rejection.h"
#include "bridge/relay.h"
#include "loop/offload.h"
#include "translate/carry/carry.h"
#include "translate/reply/reply.h"

/* The call to the upstream for one choice. */
struct leg {
    struct bridge *bridge;
    size_t index;
    struct transfer *transfer; /* NULL when it is not running */
    const struct attempt *attempt;
    int status; /* 0 until it is known */
    struct headers failed_headers;
    struct buf failed_body;
};

/* One translation of the request. After a mended refusal there is another, and legs that are still
 * uploading keep the older. */
struct attempt {
    struct attempt *older;
    struct translation translation;
    struct request_traits traits;
};

/* What is needed only while the request may have to be sent again. */
struct outbound {
    struct chat_request request;
    struct endpoint endpoint;
    struct buf query;
    struct buf caller;
    struct headers headers;
    struct request_options options;
    struct api_error error; /* of the latest translation */
    struct rope chat_body;
};

struct bridge {
    struct pool *pool;
    struct bridge_options options;
    struct sink sink;
    struct outcome *outcome;
    struct task start;
    struct offload first_translation;
    struct claim claim;
    uint64_t quirks_key;
    struct outbound *outbound; /* NULL once let go of */
    struct attempt *attempt;   /* the latest */
    unsigned lessons;          /* quirks that refusals suggest, until a success bears them out */
    struct reply_rules rules;
    struct carry carry;
    struct leg *legs;
    size_t leg_count;
    size_t legs_unanswered; /* by a success, with the whole request sent */
    struct relay relay;     /* to the old endpoint */

    struct reply *reply;
    struct headers reply_headers;
    struct timer heartbeat;
    struct timer usage_wait;
    int64_t last_output;
    bool paused;
    bool head_sent;
    bool ended;
};

/* bridge.c */

/* Deals with a leg's HTTP error: by sending again, taking the old endpoint, or failing. */
void bridge_take_refusal(struct bridge *bridge, struct leg *leg, struct api_error *error);
void bridge_let_go(struct bridge *bridge);

/* The request as it now stands has been accepted, so what was mended is remembered for its model.
 */
void bridge_learn(struct bridge *bridge);

/* Brings the claim on memory up to date. If that is too much, fails the bridge and returns false.
 */
bool bridge_account(struct bridge *bridge);

/* legs.c */

void leg_send(struct leg *leg);
void legs_pause(struct bridge *bridge);
void legs_stop(struct bridge *bridge);

/* answer.c */

void answer_init(struct bridge *bridge);
void answer_start_heartbeat(struct bridge *bridge);

/* Passes on what the reply has come to since the last call, and ends it if it is over. */
void answer_update(struct bridge *bridge);
void answer_fail(struct bridge *bridge, const struct api_error *error);

/* The sink for the old endpoint's reply. */
struct sink answer_relayed(struct bridge *bridge);

/* Stops the calls and timers, and completes the outcome. */
void answer_close(struct bridge *bridge);
