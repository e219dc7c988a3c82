/* A loop on a thread that gets the processor last, and no signals. */
#pragma once

#include "base/buf.h"
#include "base/thread.h"

struct background {
    struct loop *loop; /* give it work with loop_post() */
    pthread_t thread;
};

bool background_start(struct background *background, struct buf *error);

/* Runs what has been posted and ends the thread. The loop is then the caller's to free. */
void background_stop(struct background *background);
