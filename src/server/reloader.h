/* Reloads the configuration when its files change, or on demand. It runs on the main thread. */
#pragma once

#include "server/file_watch.h"
#include "server/shared.h"

/* Set the first four members, and leave the rest zero. */
struct reloader {
    struct shared *shared;
    struct config *config; /* the one in force, to which it holds a reference */
    /* Puts a new configuration in force, or fails with the cause in `why`. */
    bool (*apply)(void *context, struct config *config, struct buf *why);
    void *context;

    struct loop *loop;
    struct timer next_poll;
    struct file_watch watch;
    unsigned unsettled_polls; /* in a row that found a change */
    bool is_due;              /* the files may say something other than `config` does */
    bool has_failed;          /* the last reload did */
    struct buf logged_cause;  /* of that failure, unless the files have changed since */
};

void reloader_start(struct reloader *reloader, struct loop *loop);

/* Reloads at once, even a file that looks half-written. */
void reloader_force(struct reloader *reloader);

/* Also for one that was never started. */
void reloader_free(struct reloader *reloader);
