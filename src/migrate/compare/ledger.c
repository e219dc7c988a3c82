#include "migrate/compare/ledger.h"

#include <unistd.h>

#include "json/write.h"

enum { BYTES_A_TOKEN = 4, MAX_REQUESTS = 1 << 27 };

/* For the budget alone, a reply that reports no usage is estimated from its size. */
static uint64_t tokens_of(const json *reply, size_t request_size) {
    const json *usage = json_get(reply, "usage");
    if (!json_is_true(json_get(reply, "ok")) && !json_is_set(usage))
        return 0;
    size_t reply_size = json_raw(json_get(reply, "choices")).size;
    return (uint64_t)json_int(json_get(usage, "prompt"), (int64_t)request_size / BYTES_A_TOKEN) +
           (uint64_t)json_int(json_get(usage, "completion"), (int64_t)reply_size / BYTES_A_TOKEN);
}

static size_t index_of(const json *line) {
    return (size_t)json_int(json_get(line, "index"), -1);
}

uint64_t ledger_earlier(const struct ledger *ledger, size_t index) {
    return index < ledger->fingerprints.count ? ledger->fingerprints.items[index] : 0;
}

static bool read_result(void *context, size_t number, const json *result, struct buf *error) {
    struct ledger *ledger = context;
    if (!result_check(&ledger->results, number, result, "compare", error))
        return false;
    size_t index = index_of(result);
    if (index >= MAX_REQUESTS || ledger_earlier(ledger, index)) {
        buf_printf(error, "%s:%zu has a bad or repeated index; use another folder",
                   ledger->results.path, number);
        return false;
    }
    while (ledger->fingerprints.count <= index)
        VEC_PUSH(&ledger->fingerprints, 0);
    ledger->fingerprints.items[index] = result_fingerprint(result);
    ledger->earlier++;
    tally_add(ledger->tally, result);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        JSON_EACH(reply, json_get(result, side_name(side)))
            ledger->tokens += tokens_of(reply, json_raw(json_get(result, "request")).size);
    return true;
}

static bool read_results(struct ledger *ledger, struct buf *error) {
    tally_free(ledger->tally);
    ledger->tally = tally_new();
    ledger->tokens = ledger->earlier = ledger->fingerprints.count = 0;
    return line_file_read(&ledger->results, read_result, ledger, error);
}

static bool keep_if_unjudged(void *context, const json *line) {
    struct ledger *ledger = context;
    if (ledger_earlier(ledger, index_of(line)))
        return false;
    struct slice copy = arena_copy(&ledger->arena, json_raw(line));
    VEC_PUSH(&ledger->leftovers, json_parse(&ledger->arena, copy, NULL));
    return true;
}

static bool keep_unless_failed(void *context, const json *result) {
    (void)context;
    return !json_is(json_get(result, "cause"), cause_name(CAUSE_STATUS)) ||
           json_is_set(json_get(result, "disagreement"));
}

static bool open_pending(struct ledger *ledger, const char *folder, struct buf *error) {
    struct buf path = {0};
    buf_printf(&path, "%s/" PENDING_NAME, folder);
    bool ok = line_file_open(&ledger->pending, buf_text(&path), error) &&
              line_file_filter(&ledger->pending, keep_if_unjudged, ledger, error);
    buf_free(&path);
    return ok;
}

bool ledger_open(struct ledger *ledger, const char *folder, bool retry_failed, struct buf *error) {
    *ledger = (struct ledger){0};
    if (!results_open(&ledger->results, folder, error) || !read_results(ledger, error) ||
        !open_pending(ledger, folder, error))
        return false;
    bool none_succeeded =
        !tally_compared(ledger->tally) && !ledger->tally->verdicts[VERDICT_OLD_FAILS];
    if (ledger->earlier && (retry_failed || none_succeeded) &&
        !(line_file_filter(&ledger->results, keep_unless_failed, NULL, error) &&
          read_results(ledger, error)))
        return false;
    VEC_EACH(line, &ledger->leftovers)
        ledger->tokens += (uint64_t)json_int(json_get(*line, "tokens"), 0);
    return true;
}

void ledger_restore(struct ledger *ledger, struct trial *trial) {
    VEC_EACH(line, &ledger->leftovers) {
        if (!*line || index_of(*line) != trial->index)
            continue;
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const json *reply = json_get(*line, side_name(side));
            if (reply && result_fingerprint(*line) == trial->fingerprint)
                trial_add_reply(trial, side, json_raw(reply));
        }
        *line = NULL;
    }
}

bool ledger_add_reply(struct ledger *ledger, const struct trial *trial, enum side side,
                      const json *reply, struct buf *error) {
    uint64_t tokens = tokens_of(reply, trial->errands[side].body.size);
    ledger->tokens += tokens;
    if (!json_is_true(json_get(reply, "ok")))
        return true; /* a later run does better to ask again */
    struct buf line = {0};
    result_open(trial, &line);
    json_put_int(&line, "tokens", (int64_t)tokens);
    json_put_value(&line, side_name(side), reply);
    buf_add_text(&line, "}\n");
    bool ok = line_file_append(&ledger->pending, buf_slice(&line), error);
    buf_free(&line);
    return ok;
}

bool ledger_add_result(struct ledger *ledger, const struct trial *trial, struct buf *error) {
    struct buf line = {0};
    struct arena arena = {0};
    result_write(trial, "compare", &line);
    bool ok = line_file_append(&ledger->results, buf_slice(&line), error);
    if (ok)
        tally_add(ledger->tally, json_parse_within(&arena, buf_slice(&line), SIZE_MAX, NULL));
    arena_free(&arena);
    buf_free(&line);
    return ok;
}

void ledger_settle(struct ledger *ledger) {
    VEC_EACH(line, &ledger->leftovers)
        ledger->owes |= *line != NULL;
    if (!ledger->pending.size || (!ledger->owes && fsync(ledger->results.fd) == 0))
        unlink(ledger->pending.path);
}

void ledger_close(struct ledger *ledger) {
    line_file_close(&ledger->pending);
    line_file_close(&ledger->results);
    tally_free(ledger->tally);
    alloc_free(ledger->fingerprints.items);
    alloc_free(ledger->leftovers.items);
    arena_free(&ledger->arena);
}
