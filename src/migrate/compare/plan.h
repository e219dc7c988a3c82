/* What planning a run shares with carrying it out. */
#pragma once

#include "migrate/compare/run.h"

/* NULL, with the reason in `problem`, if the item is no request. */
struct trial *run_trial_for(const struct run *run, const struct request_item *item,
                            struct api_error *problem);
