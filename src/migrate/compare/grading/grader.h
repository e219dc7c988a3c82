/* Runs the user's --grader command on one reply. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* `{0}` is not running. The command's standard streams are in-memory files, so neither process ever
 * waits for the other to read. */
struct grader {
    pid_t pid; /* also the id of its process group */
    int streams[3];
    int64_t started_at;
};

/* On failure, these functions append the cause, such as "exited with status 3", to `why`. */
bool grader_start(struct grader *grader, const char *command, struct slice input, struct buf *why);

enum grader_state { GRADER_RUNNING, GRADER_SCORED, GRADER_FAILED };

/* Checks on the command without waiting. Unless the result is GRADER_RUNNING, the grader is then
 * stopped. */
enum grader_state grader_poll(struct grader *grader, int64_t timeout, double *score,
                              struct buf *why);

/* Kills the command, and whatever it has started. */
void grader_stop(struct grader *grader);
