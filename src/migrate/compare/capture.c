#include "migrate/compare/capture.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "migrate/compare/background.h"
#include "migrate/compare/line_file.h"
#include "migrate/compare/secrets.h"
#include "migrate/input/requests.h"
#include "json/write.h"

/* Nothing joins a queue that holds this much. */
enum { MAX_QUEUED = 32 * 1024 * 1024 };

struct capture {
    struct capture_options options;
    struct line_file file;
    struct background background;
    atomic_size_t queued;
    atomic_bool is_full;
};

struct entry {
    struct capture *capture;
    time_t time;
    struct secrets secrets;
    struct buf body;
};

/* Ends a last line that lacks its newline, be it torn or typed, so that it spoils no other. */
static bool start_on_a_new_line(struct line_file *file, struct buf *error) {
    char last = '\n';
    return !file->size || (pread(file->fd, &last, 1, (off_t)file->size - 1) == 1 && last == '\n') ||
           line_file_append(file, S("\n"), error);
}

struct capture *capture_start(const struct capture_options *options, struct buf *error) {
    struct capture *capture = NEW(struct capture);
    capture->options = *options;
    if (line_file_open(&capture->file, options->path, error) &&
        start_on_a_new_line(&capture->file, error) && background_start(&capture->background, error))
        return capture;
    line_file_close(&capture->file);
    alloc_free(capture);
    return NULL;
}

static size_t weight_of(const struct entry *entry) {
    return sizeof *entry + entry->body.capacity + entry->secrets.lines.capacity;
}

static void write_entry(void *context) {
    struct entry *entry = context;
    struct capture *capture = entry->capture;
    struct arena arena = {0};
    struct buf line = {0};
    struct buf error = {0};
    json_open_object(&line, NULL);
    json_put_int(&line, "capture", CAPTURE_VERSION);
    json_put_int(&line, "time", entry->time);
    secrets_put(&entry->secrets, &line, "request",
                json_parse_within(&arena, buf_slice(&entry->body), SIZE_MAX, NULL));
    buf_add_text(&line, "}\n");
    if (capture->file.size + line.size > capture->options.disk)
        capture->is_full = true;
    bool written = !capture->is_full && line_file_append(&capture->file, buf_slice(&line), &error);
    capture->options.done(capture->options.context, written ? "written" : "disk");
    capture->queued -= weight_of(entry);
    buf_free(&error);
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
    if (capture->is_full || capture->queued >= MAX_QUEUED) {
        capture->options.done(capture->options.context, capture->is_full ? "disk" : "busy");
        return;
    }
    struct entry *entry = NEW(struct entry);
    *entry = (struct entry){.capture = capture, .time = time(NULL)};
    secrets_learn(&entry->secrets, headers);
    struct rope body = {0};
    chat_request_write(request, &body);
    rope_flatten(&body, &entry->body);
    rope_free(&body);
    capture->queued += weight_of(entry);
    loop_post(capture->background.loop, write_entry, entry);
}

void capture_stop(struct capture *capture) {
    if (!capture)
        return;
    background_stop(&capture->background);
    loop_free(capture->background.loop);
    line_file_close(&capture->file);
    alloc_free(capture);
}
