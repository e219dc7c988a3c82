/* Notices changes to a few files by polling their paths. Unlike events, that also works when a
 * symbolic link on the way is swapped, as Kubernetes does, and on network file systems. */
#pragma once

#include "config/source_files.h"

/* `{0}` watches nothing. */
struct file_watch {
    VEC(struct watched_file) files;
    int inotify; /* tells who has a file open; -1 if the system has no instance to spare */
};

/* Watches these files from now on, for changes since they were read. Pipes are left out. */
void file_watch_set(struct file_watch *watch, const struct source_files *files);

/* Whether any file has changed, appeared or gone since the last poll. */
bool file_watch_poll(struct file_watch *watch);

/* A file that, at the last poll, some program had written to and not yet closed; else NULL. */
const char *file_watch_unfinished(const struct file_watch *watch);

void file_watch_free(struct file_watch *watch);
