/* What a request's method and path ask for. */
#pragma once

#include "base/buf.h"

enum service {
    SERVICE_HEALTH,
    SERVICE_READINESS,
    SERVICE_METRICS,
    SERVICE_CHAT,
    SERVICE_STORED,       /* GET or DELETE of one stored completion */
    SERVICE_OTHER_STORED, /* listing stored completions or their messages, or updating one */
    SERVICE_MODELS,       /* GET or HEAD of /models or /models/NAME */
    SERVICE_RELAY,
    SERVICE_NONE,
};

/* The slices are parts of the request's target, still percent-encoded. */
struct target {
    enum service service;
    struct slice path; /* below the API's base: "/embeddings" */
    struct slice query;
    struct slice deployment; /* from an Azure path */
    struct slice completion; /* the id of a stored completion */
    struct slice model;      /* the name after /models/ */
    bool is_azure;
};

/* Returns NULL, or why the target is invalid: for example, it could escape the upstream's base
 * URL. */
const char *target_parse(struct target *target, struct slice method, struct slice text);
