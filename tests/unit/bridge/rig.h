/* A bridge between a fake transport and a sink that records. No socket is opened. */
#pragma once

#include "bridge/bridge.h"
#include "unit/test.h"

enum { MAX_TRANSFERS = 16 };

/* What the bridge has sent. The test plays the upstream with the functions below. */
struct transfer {
    const struct transfer_events *events;
    void *context;
    struct buf url;
    struct buf body;
    struct headers headers;
    enum { OPEN, ENDED, CANCELLED, ABANDONED } state;
    bool paused;
    bool still_uploading;
};

extern struct rig {
    struct transport transport;
    struct endpoint endpoint;
    struct bridge_params params; /* a test may change them before rig_start() */
    struct headers client_headers;
    struct headers upstream_headers;
    struct buf log; /* of what was learned */
    struct bridge *bridge;
    struct outcome outcome;
    struct transfer sent[MAX_TRANSFERS];
    size_t sent_count;

    /* What the client has got. */
    int status;
    struct headers headers;
    struct buf body;
    bool ended;
    bool whole;
} rig;

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)
int rig_set_up(void **state);
int rig_tear_down(void **state);

/* In all JSON below, ' stands for ". */

/* Frees the last bridge, and starts one for a request with these members besides model and
 * messages. It stays in BRIDGE_NEW until rig_turn(). */
void rig_start(const char *members);
void rig_start_body(const char *body);

/* The same, but leaves the last bridge running, for the test to free. */
void rig_start_beside(const char *members);

/* Runs the loop once: deferred tasks, and timers that are due. */
void rig_turn(void);

/* Runs the loop while the bridge is in that state. */
void rig_wait_out(enum bridge_state state);

/* rig_start() and rig_turn(). */
void rig_send(const char *members);

void upstream_head(size_t transfer, int status);
void upstream_data(size_t transfer, const char *text);
void upstream_end(size_t transfer, const struct api_error *failure);

/* Head, data and end. */
void upstream_answer(size_t transfer, int status, const char *body);

#define OK_OBJECT                                                                                  \
    "{'id':'r','status':'completed','output':[{'type':'message','content':[{'type':'output_text'," \
    "'text':'ok'}]}]}"
#define DELTA(text)                                                                                \
    "data: {'type':'response.output_text.delta','output_index':0,'content_index':0,'delta':'" text \
    "'}\n\n"
#define COMPLETED "data: {'type':'response.completed','response':" OK_OBJECT "}\n\n"

#define ERROR(members) "{'error':{" members "}}"

bool contains(const struct buf *text, const char *part);

static inline bool went_to_chat(size_t transfer) {
    return transfer < rig.sent_count && contains(&rig.sent[transfer].url, "/chat/completions");
}

static inline struct request_options *options(void) {
    return &rig.params.policy.options.translation;
}

#define assert_state(expected) assert_int_equal(bridge_state(rig.bridge), expected)
#define assert_header(name, expected) assert_slice(headers_get(&rig.headers, name), expected)
