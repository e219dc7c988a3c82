/* Listening sockets. All workers accept from the same socket. */
#pragma once

#include "config/address.h"

/* Returns the listening socket, and stores the bound port in `address`. On failure, returns -1 with
 * the cause in `why`. */
int listener_open(struct address *address, struct buf *why);

/* Makes the kernel drop new connection attempts, which clients retry, while queued connections can
 * still be accepted. Closing the listener would reset the queued connections. */
void listener_refuse_new(int listener);

void listener_close(int listener, const struct address *address);
