#include "server/file_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

struct watched_file {
    char *path;
    struct stat status; /* all zeros while the file is missing */
    int descriptor;     /* the inotify watch descriptor */
    unsigned times_open;
    bool is_unfinished;
};

static void watch_writers(const struct file_watch *watch, struct watched_file *file) {
    file->descriptor =
        inotify_add_watch(watch->inotify, file->path, IN_OPEN | IN_MODIFY | IN_CLOSE);
    file->times_open = 0;
    file->is_unfinished = false;
}

void file_watch_set(struct file_watch *watch, const struct source_files *files) {
    file_watch_free(watch);
    VEC_EACH(file, &files->list) {
        if (!S_ISREG(file->status.st_mode))
            continue;
        if (watch->files.count == 0)
            watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        VEC_PUSH(&watch->files, (struct watched_file){.path = slice_dup(slice_of(file->path)),
                                                      .status = file->status});
        watch_writers(watch, VEC_LAST(&watch->files));
    }
}

/* A file counts as unfinished from a write until the writer closes it. A change to a file that is
 * not open, as by truncate(), does not count, since no close would follow. */
static void apply_event(struct watched_file *file, uint32_t event) {
    if (event & IN_OPEN)
        file->times_open++;
    else if (event & IN_CLOSE && file->times_open)
        file->times_open--;
    if (event & (IN_MODIFY | IN_CLOSE_WRITE | IN_Q_OVERFLOW))
        file->is_unfinished = event & IN_MODIFY && file->times_open;
}

static void read_events(struct file_watch *watch) {
    /* Events for a watched file carry no name, so their size is fixed. */
    struct inotify_event event;
    while (watch->files.count && read(watch->inotify, &event, sizeof event) > 0)
        VEC_EACH(file, &watch->files)
            if (file->descriptor == event.wd || event.mask & IN_Q_OVERFLOW)
                apply_event(file, event.mask);
}

static bool poll_file(const struct file_watch *watch, struct watched_file *file) {
    struct stat before = file->status;
    struct stat now = {0};
    stat(file->path, &now);
    file->status = now;
    if (now.st_dev != before.st_dev || now.st_ino != before.st_ino) {
        inotify_rm_watch(watch->inotify, file->descriptor);
        watch_writers(watch, file);
        return true;
    }
    /* The change time, unlike the modification time, cannot be set back by `cp -p`. */
    return now.st_size != before.st_size || now.st_ctim.tv_sec != before.st_ctim.tv_sec ||
           now.st_ctim.tv_nsec != before.st_ctim.tv_nsec;
}

bool file_watch_poll(struct file_watch *watch) {
    bool has_changed = false;
    read_events(watch);
    VEC_EACH(file, &watch->files)
        has_changed |= poll_file(watch, file);
    return has_changed;
}

const char *file_watch_unfinished(const struct file_watch *watch) {
    VEC_EACH(file, &watch->files)
        if (file->is_unfinished)
            return file->path;
    return NULL;
}

void file_watch_free(struct file_watch *watch) {
    if (watch->files.count && watch->inotify >= 0)
        close(watch->inotify);
    VEC_EACH(file, &watch->files)
        alloc_free(file->path);
    alloc_free(watch->files.items);
    *watch = (struct file_watch){0};
}
