/* Notices changes to a few files by polling their paths. Unlike inotify, polling also works when a
 * symbolic link in the path is swapped, as Kubernetes does, and on network file systems. */
#pragma once

#include "config/source_files.h"

/* `{0}` watches nothing. */
struct file_watch {
    VEC(struct watched_file) files;
    /* An inotify descriptor, used only to learn whether a writer has a file open; may be -1. */
    int inotify;
};

/* Watches these files from now on, for changes since they were read. Pipes are left out. */
void file_watch_set(struct file_watch *watch, const struct source_files *files);

/* Whether any file has changed, appeared or disappeared since the last poll. */
bool file_watch_poll(struct file_watch *watch);

/* The path of a file that, at the last poll, a program had written to and not yet closed. NULL if
 * there is none. */
const char *file_watch_unfinished(const struct file_watch *watch);

void file_watch_free(struct file_watch *watch);
