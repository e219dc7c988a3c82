/* Finds what the proxy would do with one request, by translating it and linting its schemas. */
#pragma once

#include "bridge/policy.h"
#include "migrate/check/finding.h"
#include "migrate/input/requests.h"

struct inspector {
    const struct config *config;
    void (*on_finding)(void *context, const struct finding *finding);
    void *context;
};

/* Reports each finding, and returns how many strict schemas the request has. */
size_t inspect_request(const struct request_item *item, const struct inspector *inspector);
