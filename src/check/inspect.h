/* What would become of one request, found by translating it and linting its strict schemas. */
#pragma once

#include "check/finding.h"
#include "input/requests.h"
#include "schema/lint.h"
#include "translate/request/request.h"

struct inspector {
    /* Edits the request and sets the options as `serve` would. May be NULL. */
    void (*prepare)(void *context, struct chat_request *request, struct request_options *options);
    void (*hear)(void *context, const struct finding *finding);
    void *context;
};

/* Reports each finding, and returns how many strict schemas the request has. */
size_t inspect_request(const struct request_item *item, const struct inspector *inspector);

struct finding finding_of_fault(const struct schema_fault *fault);
