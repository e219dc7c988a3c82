/* The `serve` process: starts the workers, handles signals, and shuts down gracefully. */
#pragma once

#include "config/config.h"

/* Serves until SIGTERM or SIGINT. Returns false, with the cause in `why`, if it could not start. */
bool server_run(struct config *config, struct buf *why);
