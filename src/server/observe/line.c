#include "server/observe/line.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "json/write.h"

enum { MAX_FIELD_LEN = 160, MAX_DETAIL_LEN = 500, MAX_MESSAGE_LEN = 2000 };

struct line {
    struct buf *out;
    bool is_json;
};

static void add_thousandths(struct buf *out, int64_t count) {
    char digits[] = {'.', (char)('0' + count / 100 % 10), (char)('0' + count / 10 % 10),
                     (char)('0' + count % 10)};
    buf_add(out, (struct slice){digits, sizeof digits});
}

/* The date and time are formatted only once a second. */
static void add_time(struct buf *out, int64_t now) {
    static _Thread_local time_t known = -1;
    static _Thread_local char text[sizeof "2000-01-01T00:00:00"];
    if (known != now / SECOND) {
        known = now / SECOND;
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&known, &(struct tm){0}));
    }
    buf_add(out, (struct slice){text, sizeof text - 1});
    add_thousandths(out, now / MILLISECOND);
    buf_add_char(out, 'Z');
}

static struct line start_line(struct buf *out, enum log_format format, int64_t now,
                              const char *level) {
    bool is_json = format == LOG_JSON;
    if (is_json)
        buf_add(out, S("{\"time\":\""));
    add_time(out, now);
    if (is_json) {
        buf_add(out, S("\",\"level\":\""));
        buf_add_text(out, level);
        buf_add_char(out, '"');
    }
    return (struct line){out, is_json};
}

static void end_line(struct line line) {
    buf_add(line.out, line.is_json ? S("}\n") : S("\n"));
}

static inline void put_key(struct line line, const char *key) {
    if (line.is_json) {
        json_put_key(line.out, key);
    } else {
        buf_add_char(line.out, ' ');
        buf_add_text(line.out, key);
        buf_add_char(line.out, '=');
    }
}

/* Whether the text needs no escaping in either format, as is nearly always so. */
static bool is_plain(struct slice text) {
    unsigned char odd = 0;
    for (size_t at = 0; at < text.size; at++) {
        unsigned char c = (unsigned char)text.data[at];
        odd |= (unsigned char)((c <= '"') | (c > '~') | (c == '\\'));
    }
    return !odd;
}

/* JSON logs are read on terminals too, so control characters are escaped in both formats. */
static void add_quoted(struct buf *out, struct slice text, size_t max_len) {
    struct buf printable = {0};
    utf8_add_printable(&printable, utf8_head(text, max_len));
    buf_add_text(&printable, text.size > max_len ? "..." : "");
    buf_add_char(out, '"');
    json_add_escaped(out, buf_slice(&printable));
    buf_add_char(out, '"');
    buf_free(&printable);
}

static void add_value(struct line line, struct slice text) {
    if (text.size > MAX_FIELD_LEN || !is_plain(text)) {
        add_quoted(line.out, text, MAX_FIELD_LEN);
    } else if (line.is_json) {
        buf_add_char(line.out, '"');
        buf_add(line.out, text);
        buf_add_char(line.out, '"');
    } else {
        buf_add(line.out, text.size ? text : S("-"));
    }
}

/* put_text() and the four functions after it write nothing for an empty, false or unknown value. */

static inline void put_text(struct line line, const char *key, struct slice text) {
    if (text.size) {
        put_key(line, key);
        add_value(line, text);
    }
}

static void put_long_text(struct line line, const char *key, struct slice text) {
    if (text.size) {
        put_key(line, key);
        add_quoted(line.out, text, MAX_DETAIL_LEN);
    }
}

static inline void put_flag(struct line line, const char *key, bool truth) {
    if (truth) {
        put_key(line, key);
        buf_add(line.out, S("true"));
    }
}

static inline void put_count(struct line line, const char *key, int64_t count, int64_t min) {
    if (count >= min) {
        put_key(line, key);
        buf_add_int(line.out, count);
    }
}

static inline void put_milliseconds(struct line line, const char *key, int64_t duration) {
    if (duration >= 0) {
        put_count(line, key, duration / MILLISECOND, 0);
        add_thousandths(line.out, duration);
    }
}

static int64_t span(int64_t from, int64_t to) {
    return from && to ? to - from : -1;
}

/* The method, path and status. The text format shows them without keys. */
static void put_summary(struct line line, const struct request_record *record) {
    struct slice target = record->path;
    struct slice path = slice_take_until(&target, '?');
    buf_add(line.out, line.is_json ? S(",\"method\":") : S(" "));
    add_value(line, record->method);
    buf_add(line.out, line.is_json ? S(",\"path\":") : S(" "));
    add_value(line, path);
    buf_add(line.out, line.is_json ? S(",\"status\":") : S(" "));
    buf_add_int(line.out, record_status(record));
}

static void put_reply(struct line line, const struct reply_summary *reply) {
    if (reply->has_usage) {
        put_count(line, "prompt_tokens", reply->usage.prompt, 0);
        put_count(line, "completion_tokens", reply->usage.completion, 0);
        put_count(line, "cached_tokens", reply->usage.cached, 1);
        put_count(line, "reasoning_tokens", reply->usage.reasoning, 1);
    }
    enum finish most_common = FINISH_STOP;
    for (enum finish finish = FINISH_STOP; finish < FINISH_COUNT; finish++)
        if (reply->finishes[finish] > reply->finishes[most_common])
            most_common = finish;
    if (reply->finishes[most_common])
        put_text(line, "finish", slice_of(finish_name(most_common)));
    put_count(line, "refusals", reply->refusals, 1);
}

static void put_carry_report(struct line line, const struct carry_report *report) {
    static const char *const names[] = {RECALL_RESULT_NAMES};
    unsigned turns = report->turns[RECALL_RESTORED];
    unsigned discarded = 0;
    int most_common_miss = RECALL_NOT_FOUND;
    for (int miss = RECALL_RESTORED + 1; miss < RECALL_RESULT_COUNT; miss++) {
        turns += report->turns[miss];
        if (report->turns[miss] > report->turns[most_common_miss])
            most_common_miss = miss;
    }
    for (int reason = 0; reason < DISCARD_REASON_COUNT; reason++)
        discarded += report->discarded[reason];
    put_count(line, "carry_turns", turns, 1);
    put_count(line, "carry_restored", report->turns[RECALL_RESTORED], 1);
    if (report->turns[most_common_miss])
        put_text(line, "carry_miss_cause", slice_of(names[most_common_miss]));
    put_count(line, "carry_discarded", discarded, 1);
}

static void put_changes(struct line line, const changes *list) {
    if (list->count) {
        put_key(line, "changes");
        buf_add_char(line.out, '"');
        changes_write(list, line.out);
        buf_add_char(line.out, '"');
    }
}

void line_of_request(struct buf *out, enum log_format format, int64_t now,
                     const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    bool failed = record->status >= 500 || (record->status / 100 == 2 && *outcome->error_code);
    struct line line = start_line(out, format, now, failed ? "error" : "info");
    put_summary(line, record);
    put_text(line, "error", slice_of(outcome->error_code));
    put_text(line, "error_param", slice_of(outcome->error_param));
    put_long_text(line, "error_detail", buf_slice(&outcome->error_detail));
    put_flag(line, "client_left", record->client_left);
    put_text(line, "route", slice_of(route_name(outcome->route)));
    put_text(line, "chat_cause", slice_of(chat_cause_name(outcome->chat_cause)));
    put_text(line, "rejection", slice_of(outcome->rejection_code));
    put_text(line, "model", record->model);
    put_text(line, "upstream_model", slice_of(outcome->model));
    put_flag(line, "stream", record->stream);
    put_milliseconds(line, "duration_ms", span(record->started_at, record->ended_at));
    put_milliseconds(line, "first_token_ms", span(record->started_at, outcome->first_output_at));
    put_reply(line, &outcome->reply);
    put_changes(line, &outcome->changes);
    put_count(line, "calls", outcome->calls, 2);
    put_carry_report(line, &outcome->carry);
    put_text(line, "request_id", record->request_id);
    put_text(line, "upstream_request_id", record->upstream_request_id);
    if (line.is_json) {
        put_text(line, "traceparent", record->traceparent);
        put_milliseconds(line, "upstream_ms", span(outcome->sent_at, outcome->upstream_done_at));
        put_milliseconds(line, "translation_ms", outcome->translating ? outcome->translating : -1);
        put_count(line, "bytes_in", (int64_t)record->bytes_in, 0);
        put_count(line, "bytes_out", (int64_t)record->bytes_out, 0);
    }
    end_line(line);
}

void line_of_message(struct buf *out, enum log_format format, int64_t now, enum log_level level,
                     struct slice message) {
    static const char *const levels[] = {"info", "warning", "error"};
    struct line line = start_line(out, format, now, levels[level]);
    if (line.is_json) {
        put_key(line, "message");
        add_quoted(out, message, MAX_MESSAGE_LEN);
    } else {
        buf_printf(out, " %s: ", levels[level]);
        utf8_add_printable(out, utf8_head(message, MAX_MESSAGE_LEN));
    }
    end_line(line);
}
