/* Inside bridge/: what a reply shows of its model, and of fields that the upstream has ignored. */
#pragma once

#include "bridge/outcome.h"
#include "translate/reply/reply.h"
#include "translate/request/request.h"

/* What can be learned from a finished reply. */
struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options);

/* Reports the fields in `ignored`, a result of reply_ignored(). Returns false, and sets the error,
 * if the loss policy does not allow that. */
bool report_ignored(unsigned ignored, enum loss_policy loss, struct outcome *outcome,
                    struct api_error *error);
