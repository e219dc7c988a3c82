/* Private to bridge/: connects a request's reasoning carry-over (translate/carry/) to the shared
 * store, the table of quirks and the outcome. With carry-over off, every function does nothing. */
#pragma once

#include "bridge/outbound.h"
#include "bridge/store/store.h"
#include "translate/carry/carry.h"

struct carry_over {
    struct carry carry;
    struct quirks *quirks;
    uint64_t model_key; /* the model's key in the table of quirks */
    struct store_client *store;
    struct store_call call;
    VEC(struct carry_turn *) fetching;
    loop_callback *resume;
    void *context;
    bool is_accepted;
    bool is_left_out; /* a rejected request is being sent again without its reasoning */
    /* The error did not call the reasoning stale. So if the resend succeeds, the server must object
     * to carried reasoning as such. */
    bool is_conclusive;
};

/* `carry_over` borrows `outbound` until carry_release_request(), and must not be moved. */
void carry_over_init(struct carry_over *carry_over, const struct bridge_params *params,
                     struct outbound *outbound);
void carry_over_free(struct carry_over *carry_over);

/* Looks up the request's turns in the local cache. May run on another thread. */
void carry_over_look_up(struct carry_over *carry_over, struct outbound *outbound);

/* Asks the store for the turns that the local cache lacks. Returns true if the caller must wait,
 * and then calls `resume` later, within the store's timeout. */
bool carry_over_fetch(struct carry_over *carry_over, loop_callback *resume, void *context);

/* Sets the translation's options so that the recalled reasoning goes into the request. */
void carry_over_restore(struct carry_over *carry_over, struct outbound *outbound);

/* Sets the options for a resend without carried reasoning, after the latest rejection. */
void carry_over_leave_out(struct carry_over *carry_over, struct outbound *outbound);

/* Call the first when the upstream accepts the request, and the second if the reply then fails with
 * `error`. Both erase any stored reasoning that the upstream has turned out to reject. They return
 * a quirk that the caller should learn, or 0. */
quirk_set carry_over_note_accepted(struct carry_over *carry_over);
quirk_set carry_over_note_failure(struct carry_over *carry_over, const struct api_error *error);

/* Uploads the reply's reasoning to the store. If this returns true, hold back the end of the reply
 * until `resume` is called, since the client's next request may reach another replica. */
bool carry_over_save(struct carry_over *carry_over, loop_callback *resume, void *context);

/* Fills in the outcome's carry-over report. Cancel `carry_over->call` first. */
void carry_over_finish(struct carry_over *carry_over, struct outcome *outcome);
