/* Looks up the shutdown dates of the old and new models, in their servers' /models lists. */
#pragma once

#include "migrate/probe/client.h"

struct shutdown {
    const char *model; /* NULL in `shutdowns.old` if the rule changes neither model nor server */
    const char *origin;
    enum {
        SHUTDOWN_UNKNOWN,  /* the server gives no dates */
        SHUTDOWN_UNLISTED, /* the server gives dates, but does not list this model */
        SHUTDOWN_NONE,
        SHUTDOWN_COMING,
        SHUTDOWN_PAST, /* includes today */
    } state;
    char date[sizeof "2027-01-14"]; /* empty unless the state is SHUTDOWN_COMING or SHUTDOWN_PAST */
};

struct shutdowns {
    struct shutdown old, new;
};

struct shutdowns shutdowns_look_up(struct probe_client *client,
                                   const struct probe_options *options);
