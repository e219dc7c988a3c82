#include "migrate/compare/capture.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "migrate/compare/background.h"
#include "migrate/compare/line_file.h"
#include "migrate/compare/secrets.h"
#include "migrate/input/requests.h"
#include "json/write.h"

enum { MAX_QUEUED = 32 * 1024 * 1024 };

struct capture {
    struct capture_options options;
    struct line_file file;
    struct background background;

    atomic_bool is_full;
};

struct entry {
    struct capture *capture;
    struct background_claim memory;
    time_t time;
    struct secrets secrets;
    struct buf body;
};

/* If the file's last line lacks its newline, adds one, so that the next record starts a line. */
static bool start_on_a_new_line(struct line_file *file, struct buf *why) {
    char last = '\n';
    return !file->size || (pread(file->fd, &last, 1, (off_t)file->size - 1) == 1 && last == '\n') ||
           line_file_append(file, S("\n"), why);
}

struct capture *capture_start(const struct capture_options *options, struct buf *why) {
    struct capture *capture = NEW(struct capture);
    capture->options = *options;
    if (line_file_open(&capture->file, options->path, why) &&
        start_on_a_new_line(&capture->file, why) &&
        background_start(&capture->background, MAX_QUEUED, options->memory, why))
        return capture;
    line_file_close(&capture->file);
    alloc_free(capture);
    return NULL;
}

static void write_entry(void *context) {
    struct entry *entry = context;
    struct capture *capture = entry->capture;
    struct arena arena = {0};
    struct buf line = {0};
    struct buf why = {0};
    json_open_object(&line, NULL);
    json_put_int(&line, "capture", CAPTURE_VERSION);
    json_put_int(&line, "time", entry->time);
    secrets_put(&entry->secrets, &line, "request",
                json_parse_within(&arena, buf_slice(&entry->body), SIZE_MAX, NULL));
    buf_add_text(&line, "}\n");
    if (capture->file.size + line.size > capture->options.disk)
        capture->is_full = true;
    bool written = !capture->is_full && line_file_append(&capture->file, buf_slice(&line), &why);
    capture->options.done(capture->options.context, written ? "written" : "disk");
    background_release(&entry->memory);
    buf_free(&why);
    buf_free(&line);
    arena_free(&arena);
    secrets_free(&entry->secrets);
    buf_free(&entry->body);
    alloc_free(entry);
}

void capture_add(struct capture *capture, const struct chat_request *request,
                 const struct headers *headers) {
    if (!capture)
        return;
    struct background_claim memory = {0};
    if (capture->is_full || !background_claim(&capture->background, &memory,
                                              sizeof(struct entry) + request->body.size)) {
        capture->options.done(capture->options.context, capture->is_full ? "disk" : "busy");
        return;
    }
    struct entry *entry = NEW(struct entry);
    *entry = (struct entry){.capture = capture, .memory = memory, .time = time(NULL)};
    secrets_add_headers(&entry->secrets, headers);
    struct rope body = {0};
    chat_request_write(request, &body);
    rope_flatten(&body, &entry->body);
    rope_free(&body);
    loop_post(capture->background.loop, write_entry, entry);
}

static void follow_rotation(void *context) {
    struct capture *capture = context;
    struct stat named;
    struct stat held;
    if (stat(capture->file.path, &named) == 0 && fstat(capture->file.fd, &held) == 0 &&
        named.st_dev == held.st_dev && named.st_ino == held.st_ino) {
        if ((uint64_t)held.st_size < capture->file.size)
            capture->is_full = false;
        capture->file.size = (uint64_t)held.st_size;
        return;
    }
    struct line_file fresh = {0};
    struct buf why = {0};
    if (line_file_open(&fresh, capture->file.path, &why) && start_on_a_new_line(&fresh, &why)) {
        line_file_close(&capture->file);
        capture->file = fresh;
        capture->is_full = false;
    } else {
        line_file_close(&fresh); /* the old file stays in use until the next try */
    }
    buf_free(&why);
}

void capture_follow_rotation(struct capture *capture) {
    if (capture)
        loop_post(capture->background.loop, follow_rotation, capture);
}

void capture_stop(struct capture *capture) {
    if (!capture)
        return;
    background_stop(&capture->background);
    loop_free(capture->background.loop);
    line_file_close(&capture->file);
    alloc_free(capture);
}
