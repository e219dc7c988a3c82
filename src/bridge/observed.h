/* Inside bridge/: what a reply shows of its model, and of fields that the upstream has ignored. */
#pragma once

#include "translate/reply/reply.h"
#include "translate/request/request.h"

/* What can be learned from a reply that is over, given what was `known` before. */
struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options,
                                      struct capabilities known);

/* Adds the fields that the reply is known to have ignored so far. */
void report_ignored(const struct reply *reply, const struct reply_spec *spec, changes *report);
