/* Private to bridge/: infers a model's capabilities, and the fields that the upstream ignored, from
 * a reply. */
#pragma once

#include "translate/reply/reply.h"
#include "translate/request/request.h"

/* The capabilities that a finished reply reveals, given those `known` before. */
struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options,
                                      struct capabilities known);

/* Adds to `report` the fields that the reply so far shows the upstream to have ignored. */
void report_ignored(const struct reply *reply, const struct reply_spec *spec, changes *report);
