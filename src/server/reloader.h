/* Reloads the configuration when its files change, or on demand. It runs on the main thread. */
#pragma once

#include "server/file_watch.h"
#include "server/shared.h"

/* Set the first two members, and leave the rest zero. */
struct reloader {
    struct shared *shared;
    struct config *config; /* the config in use; the reloader holds a reference to it */

    struct loop *loop;
    struct timer next_poll;
    struct file_watch watch;
    unsigned unsettled_polls; /* how many polls in a row have found a change */
    bool is_due;              /* the files may differ from `config` */
    bool has_failed;          /* the last reload failed */
    struct buf logged_cause;  /* why it failed; cleared when the files change */
};

void reloader_start(struct reloader *reloader, struct loop *loop);

/* Reloads at once, even a file that looks half-written. */
void reloader_force(struct reloader *reloader);

/* Also safe for a reloader that was never started. */
void reloader_free(struct reloader *reloader);
