#include "input/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "input/splitter.h"

enum { LONGEST_QUOTE = 80 };

struct request_file {
    struct splitter splitter;
    struct arena arena;
    struct buf problem;
    size_t count;
};

/* Why a file that begins so cannot be read, or NULL. */
static const char *foreign_form(struct slice head) {
    if (slice_starts_with(head, "\x1f\x8b"))
        return "it is compressed with gzip; unpack it, or pipe it in from zcat";
    if (slice_starts_with(head, "PK\x03\x04"))
        return "it is a zip archive; unpack it";
    if (slice_starts_with(head, "\xff\xfe") || slice_starts_with(head, "\xfe\xff") ||
        memchr(head.data, 0, head.size))
        return "it is UTF-16 or UTF-32 text, or binary; save it as UTF-8";
    return NULL;
}

struct request_file *request_file_open(const char *path, struct buf *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct splitter splitter = {.fd = fd, .ended = fd < 0, .read_error = fd < 0 ? errno : 0};
    struct slice head = splitter_head(&splitter, 4);
    const char *cause = splitter.read_error ? strerror(splitter.read_error) : foreign_form(head);
    struct request_file *file = NEW(struct request_file);
    file->splitter = splitter;
    if (!cause)
        return file;
    buf_printf(error, "cannot read %s: %s", is_stdin ? "standard input" : path, cause);
    request_file_close(file);
    return NULL;
}

static struct slice quoted(const json *value) {
    return utf8_head(json_raw(value), LONGEST_QUOTE);
}

static bool is_chat_url(struct slice url) {
    url = slice_take_until(&url, '?');
    slice_take_suffix(&url, "/");
    return slice_ends_with(url, "chat/completions");
}

/* The request that `record` is or holds. Otherwise it writes the problem. */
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

static void describe_syntax(struct buf *out, const struct piece *piece, struct json_error error) {
    struct slice before = slice_head(piece->text, error.offset);
    size_t line = piece->line;
    for (size_t at = 0; at < before.size; at++)
        line += before.data[at] == '\n';
    if (line > piece->line)
        buf_printf(out, "invalid JSON: %s on line %zu", error.cause, line);
    else
        buf_printf(out, "invalid JSON: %s at character %zu", error.cause, utf8_count(before) + 1);
}

bool request_file_next(struct request_file *file, struct request_item *item) {
    arena_free(&file->arena);
    buf_clear(&file->problem);
    struct piece piece;
    if (!splitter_next(&file->splitter, &piece))
        return false;
    *item = (struct request_item){piece.line, ++file->count, .problem = piece.fault};
    if (piece.fault)
        return true;
    struct json_error error;
    const json *record = json_parse(&file->arena, piece.text, &error);
    if (record)
        item->value = unwrap(file, record);
    else
        describe_syntax(&file->problem, &piece, error);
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
    free(file);
}
