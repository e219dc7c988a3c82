/* Listening sockets. All workers accept from the same one. */
#pragma once

#include "config/address.h"

/* Returns the socket and fills in the port that it got, or returns -1 with the cause in `why`. */
int listener_open(struct address *address, struct buf *why);

/* Makes the kernel drop new connection attempts, which clients retry, while connections that are
 * already queued can still be accepted. Closing the listener would reset those. */
void listener_refuse_new(int listener);

void listener_close(int listener, const struct address *address);
