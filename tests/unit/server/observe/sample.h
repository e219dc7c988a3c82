/* A typical request, for tests to vary. */
#pragma once

#include "base/clock.h"
#include "server/observe/record.h"

static inline struct outcome sample_outcome(void) {
    return (struct outcome){
        .route = ROUTE_RESPONSES,
        .model = "gpt-6-luna",
        .reply = {.has_usage = true,
                  .usage = {.prompt = 812,
                            .completion = 64,
                            .cached = 512,
                            .cache_write = UNKNOWN_TOKENS},
                  .finishes = {[FINISH_TOOL_CALLS] = 1}},
        .calls = 1,
        .sent_at = SECOND + 40,
        .first_output_at = SECOND + 250000,
        .upstream_done_at = 2 * SECOND + 204000,
        .translating = 31,
    };
}

static inline struct request_record sample_record(const struct outcome *outcome) {
    return (struct request_record){
        .method = S("POST"),
        .path = S("/v1/chat/completions"),
        .model = S("gpt-6-luna"),
        .status = 200,
        .stream = true,
        .request_id = S("4f1c9a7e02b6d385"),
        .bytes_in = 3480,
        .bytes_out = 9120,
        .started_at = SECOND,
        .ended_at = 2 * SECOND + 204057,
        .outcome = outcome,
    };
}
