/* The one listening socket, which all workers accept from. */
#pragma once

#include "config/address.h"

/* Returns the socket and fills in the port that it got, or returns -1 with the cause in `why`. */
int listener_open(struct address *address, struct buf *why);

/* Has the kernel ignore new clients, who will try again, while those who have connected can still
 * be accepted. Just closing it would reset any that arrived at the last moment. */
void listener_turn_away(int listener);

void listener_close(int listener, const struct address *address);
