#include "migrate/input/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "migrate/input/splitter.h"
#include "migrate/input/text.h"

enum { MAX_QUOTE_LEN = 80 };

struct request_file {
    struct splitter splitter;
    struct arena arena;
    struct buf problem;
    size_t count;
};

struct request_file *request_file_open(const char *path, struct buf *why) {
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct splitter splitter = {.fd = fd, .ended = fd < 0, .read_error = fd < 0 ? errno : 0};
    struct slice head = splitter_head(&splitter, 4);
    const char *problem =
        splitter.read_error ? strerror(splitter.read_error) : encoding_problem(head);
    struct request_file *file = NEW(struct request_file);
    file->splitter = splitter;
    if (!problem)
        return file;
    explain(why, "cannot read %s: %s", input_name(path), problem);
    request_file_close(file);
    return NULL;
}

static struct slice quoted(const json *value) {
    return utf8_head(json_raw(value), MAX_QUOTE_LEN);
}

static bool is_chat_url(struct slice url) {
    url = slice_take_until(&url, '?');
    slice_take_suffix(&url, "/");
    return slice_ends_with(url, "chat/completions");
}

/* Returns the request that `record` is or contains; or NULL, and sets `file->problem`. */
static const json *unwrap(struct request_file *file, const json *record) {
    if (json_get(record, "messages"))
        return record;
    const json *version = json_get(record, "capture");
    const json *url = json_get(record, "url");
    const json *body = json_get(record, "body");
    const json *request = body ? body : json_get(record, "request");
    if (version && json_int(version, 0) != CAPTURE_VERSION)
        buf_printf(&file->problem, "capture version %.*s is unknown; this program reads version %d",
                   SLICE_ARGS(quoted(version)), CAPTURE_VERSION);
    else if (url && !is_chat_url(json_text(&file->arena, url)))
        buf_printf(&file->problem, "a Batch line for %.*s, not for /v1/chat/completions",
                   SLICE_ARGS(quoted(url)));
    else if (!json_get(request, "messages"))
        buf_add_text(&file->problem, "not a Chat Completions request: it has no \"messages\"");
    else
        return request;
    return NULL;
}

bool request_file_next(struct request_file *file, struct request_item *item) {
    arena_free(&file->arena);
    buf_clear(&file->problem);
    struct piece piece;
    if (!splitter_next(&file->splitter, &piece))
        return false;
    *item = (struct request_item){piece.line, ++file->count, .problem = piece.problem};
    if (piece.problem)
        return true;
    struct json_error error;
    const json *record = json_parse(&file->arena, piece.text, &error);
    if (record)
        item->value = unwrap(file, record);
    else
        describe_syntax(&file->problem, piece.text, piece.line, error);
    item->text = json_raw(item->value);
    item->id = json_text(&file->arena, json_get(record, "custom_id"));
    item->problem = item->value ? NULL : buf_text(&file->problem);
    return true;
}

void request_file_close(struct request_file *file) {
    if (file->splitter.fd >= 0)
        close(file->splitter.fd);
    buf_free(&file->splitter.window);
    buf_free(&file->problem);
    arena_free(&file->arena);
    alloc_free(file);
}
