#include "migrate/compare/capture.h"

#include <time.h>

#include "base/clock.h"
#include "migrate/compare/background.h"
#include "migrate/compare/capture_file.h"
#include "migrate/compare/completion.h"
#include "migrate/compare/sample.h"
#include "migrate/compare/secrets.h"
#include "migrate/input/requests.h"
#include "json/write.h"

enum loss { LOST_TO_MEMORY, LOST_TO_SIZE, LOST_TO_WRITE_ERROR, LOST_REPLY, LOSS_COUNT };

struct capture {
    struct capture_options options;
    struct capture_file file;
    struct background background;
    atomic_bool is_full;
    atomic_bool has_warned[LOSS_COUNT];
};

struct capture_entry {
    struct capture *capture;
    struct background_claim memory;
    time_t time;
    struct secrets secrets;
    struct buf request;
    struct buf facts; /* JSON members that say which model answered, and how fast */
    int status;
    struct completion reply;
    struct background_claim reply_memory;
    int64_t bytes_to_come; /* negative if the reply's length is not known */
    bool is_reply_lost;
    enum reply_ending ending;
};

/* `detail` may be NULL. */
static void report_loss(struct capture *capture, enum loss loss, const char *detail) {
    static const char *const sentences[LOSS_COUNT] = {
        "requests are going uncaptured: writing is too slow, or memory is short",
        "requests are going uncaptured: capture-disk has been reached",
        "requests are going uncaptured: ",
        "replies are going uncaptured: memory is short, or the upstream compresses them"};
    if (atomic_exchange(&capture->has_warned[loss], true))
        return;
    struct buf sentence = {0};
    buf_printf(&sentence, "%s%s", sentences[loss], detail ? detail : "");
    capture->options.warn(buf_text(&sentence));
    buf_free(&sentence);
}

static void lose_reply(struct capture_entry *entry) {
    completion_free(&entry->reply);
    background_release(&entry->reply_memory);
    entry->is_reply_lost = true;
    report_loss(entry->capture, LOST_REPLY, NULL);
}

/* These functions run on the background thread. */

/* Adds to `memory` the bytes needed to parse the text, redact it and write it out. Returns false if
 * less than half of the budget would be left for clients. */
static bool claim_to_copy(struct claim *memory, const struct buf *text) {
    size_t more = json_memory_needed(buf_slice(text)) + text->size;
    return budget_room(memory->budget) >= memory->budget->limit / 2 + more &&
           claim_set(memory, memory->size + more);
}

/* Returns the completion; or NULL, with the reason in `entry->reply.error`. */
static const json *read_reply(struct capture_entry *entry, struct claim *memory,
                              struct arena *arena) {
    static const char *const cut_off[][2] = {
        [ENDED_WHOLE] = {"incomplete_reply", "The reply was cut off."},
        [ENDED_BY_UPSTREAM] = {"incomplete_reply", "The reply was cut off."},
        [ENDED_BY_CLIENT] = {"client_left", "The client left before the reply's end."},
        [ENDED_BY_SHUTDOWN] = {"shutdown", "The proxy stopped before the reply's end."}};
    struct api_error *error = &entry->reply.error;
    bool is_whole = completion_end(&entry->reply, entry->ending == ENDED_WHOLE);
    if (is_whole && !claim_to_copy(memory, &entry->reply.body))
        lose_reply(entry);
    if (entry->is_reply_lost)
        api_error_set(error, 502, "not_recorded", "The reply was too large, or was compressed.");
    else if (!is_whole && !error->status)
        api_error_set(error, 502, cut_off[entry->ending][0], "%s", cut_off[entry->ending][1]);
    const json *reply = error->status ? NULL : completion_parse(&entry->reply, arena);
    return error->status ? NULL : reply;
}

static void put_line(struct capture_entry *entry, struct claim *memory, struct buf *line) {
    struct arena arena = {0};
    json_open_object(line, NULL);
    json_put_int(line, "capture", CAPTURE_VERSION);
    json_put_int(line, "time", entry->time);
    secrets_put(&entry->secrets, line, "request",
                json_parse_within(&arena, buf_slice(&entry->request), SIZE_MAX, NULL));
    json_put_raw(line, NULL, buf_slice(&entry->facts));
    secrets_put(&entry->secrets, line, "reply", read_reply(entry, memory, &arena));
    put_error(line, &entry->secrets, &entry->reply.error);
    buf_add_text(line, "}\n");
    arena_free(&arena);
}

static void append_line(struct capture *capture, struct slice line) {
    struct buf why = {0};
    if (capture->file.lines.size + line.size > capture->options.disk)
        capture->is_full = true;
    if (capture->is_full)
        report_loss(capture, LOST_TO_SIZE, NULL);
    else if (!capture_file_append(&capture->file, line, &why))
        report_loss(capture, LOST_TO_WRITE_ERROR, buf_text(&why));
    buf_free(&why);
}

static void write_entry(void *context) {
    struct capture_entry *entry = context;
    struct claim memory = {.budget = entry->capture->options.memory};
    struct buf line = {0};
    if (claim_to_copy(&memory, &entry->request)) {
        put_line(entry, &memory, &line);
        append_line(entry->capture, buf_slice(&line));
    } else {
        report_loss(entry->capture, LOST_TO_MEMORY, NULL);
    }
    buf_free(&line);
    secrets_free(&entry->secrets);
    buf_free(&entry->request);
    buf_free(&entry->facts);
    completion_free(&entry->reply);
    claim_set(&memory, 0);
    background_release(&entry->memory);
    background_release(&entry->reply_memory);
    alloc_free(entry);
}

static void follow_rotation(void *context) {
    struct capture *capture = context;
    if (capture_file_follow_rotation(&capture->file))
        capture->is_full = false;
}

/* These functions run on the main thread. */

struct capture *capture_start(const struct capture_options *options, struct buf *why) {
    struct capture *capture = NEW(struct capture);
    capture->options = *options;
    if (capture_file_open(&capture->file, options->path, why) &&
        background_start(&capture->background, options->memory->limit / 4, options->memory, why))
        return capture;
    capture_file_close(&capture->file);
    alloc_free(capture);
    return NULL;
}

void capture_follow_rotation(struct capture *capture) {
    if (capture && !capture->file.is_pipe)
        loop_post(capture->background.loop, follow_rotation, capture);
}

void capture_stop(struct capture *capture) {
    capture->file.is_closing = true;
    background_stop(&capture->background);
    loop_free(capture->background.loop);
    capture_file_close(&capture->file);
    alloc_free(capture);
}

/* These functions run on the worker threads. */

struct capture_entry *capture_begin(struct capture *capture, const struct chat_request *request) {
    struct background_claim memory = {0};
    if (capture->is_full || !background_claim(&capture->background, &memory,
                                              sizeof(struct capture_entry) + request->body.size)) {
        report_loss(capture, capture->is_full ? LOST_TO_SIZE : LOST_TO_MEMORY, NULL);
        return NULL;
    }
    struct capture_entry *entry = NEW(struct capture_entry);
    *entry = (struct capture_entry){.capture = capture, .memory = memory, .time = time(NULL)};
    struct rope body = {0};
    chat_request_write(request, &body);
    rope_flatten(&body, &entry->request);
    rope_free(&body);
    return entry;
}

void capture_hide(struct capture_entry *entry, const struct headers *headers, struct slice query) {
    secrets_add_headers(&entry->secrets, headers);
    secrets_add_query(&entry->secrets, query);
}

void capture_destination(struct capture_entry *entry, const struct endpoint *endpoint,
                         const struct headers *headers) {
    capture_hide(entry, headers, slice_of(endpoint->query));
    json_put_text(&entry->facts, "upstream", endpoint->origin);
}

void capture_head(struct capture_entry *entry, int status, const struct headers *headers,
                  int64_t length) {
    entry->status = status;
    entry->bytes_to_come = length;
    entry->reply = (struct completion){.memory = entry->capture->options.memory};
    completion_head(&entry->reply, status, headers);
    struct slice encoding = headers_get(headers, "content-encoding");
    if (encoding.size && !slice_is_nocase(encoding, "identity"))
        lose_reply(entry);
}

/* Replies must leave a quarter of the queue's memory free for requests. */
static bool claim_for_reply(struct capture_entry *entry, size_t size) {
    struct background *background = &entry->capture->background;
    size_t more = size - MIN(size, entry->reply_memory.queue.size);
    return !more || (budget_room(&background->queue) >= background->queue.limit / 4 + more &&
                     background_claim(background, &entry->reply_memory, more));
}

/* Merges a stream's chunks into one completion as they arrive. This saves memory, because most of
 * each chunk is repeated framing. */
void capture_data(struct capture_entry *entry, struct slice bytes) {
    entry->bytes_to_come -= (int64_t)bytes.size;
    if (!entry->is_reply_lost &&
        !(claim_for_reply(entry, completion_size(&entry->reply) + bytes.size) &&
          completion_feed(&entry->reply, bytes)))
        lose_reply(entry);
}

void capture_end(struct capture_entry *entry, enum reply_ending ending,
                 const struct outcome *outcome, int64_t started_at) {
    struct buf *facts = &entry->facts;
    struct arena arena = {0};
    json_put_text(facts, "side", outcome->chat_cause == CHAT_CAUSE_RULE ? "old" : "new");
    json_put_text(facts, "route", route_name(outcome->route));
    json_put_string(facts, "model",
                    secrets_redact(&entry->secrets, &arena, slice_of(outcome->model), false));
    if (entry->status)
        json_put_int(facts, "status", entry->status);
    else
        json_put_text(facts, "status", NULL);
    put_milliseconds(facts, "first_token_ms", started_at,
                     entry->reply.form == BODY_EVENTS ? outcome->first_output_at : 0);
    put_milliseconds(facts, "total_ms", started_at, clock_now());
    arena_free(&arena);
    /* A client may hang up as soon as it has the last byte, before the proxy has seen the upstream
     * finish. Such a reply is still whole. */
    entry->ending = entry->status && entry->bytes_to_come == 0 ? ENDED_WHOLE : ending;
    loop_post(entry->capture->background.loop, write_entry, entry);
}
