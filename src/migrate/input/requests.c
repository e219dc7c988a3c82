#include "migrate/input/requests.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "migrate/input/example.h"
#include "migrate/input/log_record.h"
#include "migrate/input/splitter.h"
#include "migrate/input/text.h"

enum { MAX_QUOTE_LEN = 80 };

struct request_file {
    struct splitter splitter;
    const char *model;
    struct arena arena;
    struct buf problem;
    struct buf made; /* the request made from an example */
    struct buf labels;
    size_t count;
    bool ended;
};

struct request_file *request_file_open(const char *path, const char *model, struct buf *why) {
    struct request_file *file = NEW(struct request_file);
    file->model = model;
    file->splitter.source = source_open(path);
    const char *problem = encoding_problem(splitter_head(&file->splitter, 4));
    if (source_problem(file->splitter.source))
        problem = source_problem(file->splitter.source);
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

/* Returns the request or example that `record` is or contains; or NULL, with a problem set. */
static const json *unwrap(struct request_file *file, const json *record) {
    if (json_get(record, "messages"))
        return record;
    const json *version = json_get(record, "capture");
    const json *url = json_get(record, "url");
    const json *body = json_get(record, "body");
    const json *request = json_get(body, "messages") ? body : json_get(record, "request");
    if (version && (json_int(version, 0) < 1 || json_int(version, 0) > CAPTURE_VERSION))
        buf_printf(&file->problem, "capture version %.*s is unknown; this program reads up to %d",
                   SLICE_ARGS(quoted(version)), CAPTURE_VERSION);
    else if (url && !is_chat_url(json_text(&file->arena, url)))
        buf_printf(&file->problem, "a Batch line for %.*s, not for /v1/chat/completions",
                   SLICE_ARGS(quoted(url)));
    else if (json_get(request, "messages"))
        return request;
    else if (is_example(record))
        return record;
    else
        buf_add_text(&file->problem,
                     "not a Chat Completions request: it has no \"messages\". If it is a log "
                     "record, take the request out with jq, as docs/check.md shows");
    return NULL;
}

static void take_example(struct request_file *file, const json *example,
                         struct request_item *item) {
    if (!file->model) {
        buf_add_text(&file->problem, "it names no model. For a fine-tuning or eval file, or for "
                                     "requests to an Azure deployment, give one with --model");
        return;
    }
    buf_clear(&file->made);
    buf_clear(&file->labels);
    struct json_error error = {.cause = "it has no message before its answer"};
    if (example_write_request(example, file->model, &file->made, &file->labels))
        item->value = json_parse(&file->arena, buf_slice(&file->made), &error);
    if (!item->value)
        buf_printf(&file->problem, "no request can be made from this example: %s", error.cause);
    item->is_example = true;
    item->answer = example_answer(example);
    item->labels = buf_slice(&file->labels);
}

/* Sets the item's value, or else the file's problem. */
static void take_request(struct request_file *file, const json *record, struct request_item *item) {
    const json *request = unwrap(file, record);
    if (!request)
        return;
    /* A capture, a Batch line or a shadow result holds a request exactly as an application sends
     * it, so the request is not checked for signs of a log record. */
    bool is_verbatim =
        request != record && (json_get(record, "capture") || json_get(record, "custom_id") ||
                              json_is(json_get(record, "source"), "shadow"));
    const json *logged = is_verbatim ? NULL : log_record_evidence(request);
    if (is_example(request))
        take_example(file, request, item);
    else if (logged)
        buf_printf(&file->problem,
                   "a log record, not a request: it has \"%.*s\". Take the request out with jq, as "
                   "in jq -c '{model, messages}'; docs/check.md has a line for each common log",
                   SLICE_ARGS(utf8_head(json_key(logged), MAX_QUOTE_LEN)));
    else
        item->value = request;
    item->unknown_text = is_verbatim ? NULL : unknown_text_member(item->value);
    if (json_is_set(json_get(record, "ideal")))
        item->answer = json_get(record, "ideal");
    item->capture = json_get(record, "capture") ? record : NULL;
}

/* Call after the last piece. If there was a read error, returns it as an item, once. */
static bool take_read_error(struct request_file *file, struct request_item *item) {
    const char *problem = file->ended ? NULL : source_problem(file->splitter.source);
    file->ended = true;
    if (problem)
        *item = (struct request_item){file->splitter.lines_done + 1, ++file->count,
                                      .problem = problem, .is_read_error = true};
    return problem != NULL;
}

bool request_file_next(struct request_file *file, struct request_item *item) {
    arena_free(&file->arena);
    buf_clear(&file->problem);
    struct piece piece;
    if (!splitter_next(&file->splitter, &piece))
        return take_read_error(file, item);
    *item = (struct request_item){piece.line, ++file->count, .problem = piece.problem};
    if (piece.problem)
        return true;
    struct json_error error;
    const json *record = json_parse(&file->arena, piece.text, &error);
    if (record)
        take_request(file, record, item);
    else
        describe_syntax(&file->problem, piece.text, piece.line, error);
    item->text = json_raw(item->value);
    item->id = json_text(&file->arena, json_get(record, "custom_id"));
    item->problem = item->value ? NULL : buf_text(&file->problem);
    return true;
}

void request_file_close(struct request_file *file) {
    source_close(file->splitter.source);
    buf_free(&file->splitter.window);
    buf_free(&file->problem);
    buf_free(&file->made);
    buf_free(&file->labels);
    arena_free(&file->arena);
    alloc_free(file);
}
