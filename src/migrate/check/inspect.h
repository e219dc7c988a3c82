/* What would become of one request, found by translating it and linting its strict schemas. */
#pragma once

#include "bridge/policy.h"
#include "migrate/check/finding.h"
#include "migrate/input/requests.h"
#include "migrate/schema/lint.h"

struct inspector {
    const struct config *config;
    void (*hear)(void *context, const struct finding *finding);
    void *context;
};

/* Reports each finding, and returns how many strict schemas the request has. */
size_t inspect_request(const struct request_item *item, const struct inspector *inspector);

struct finding finding_of_fault(const struct schema_fault *fault);
