#include "migrate/compare/results_store.h"

#include <unistd.h>

#include "json/write.h"

enum { BYTES_PER_TOKEN = 4, MAX_REQUESTS = 1 << 27 };

/* The tokens that a reply takes from the budget. Without usage, they are estimated from sizes. */
static uint64_t tokens_of(const json *reply, size_t request_size) {
    const json *usage = json_get(reply, "usage");
    if (!json_is_true(json_get(reply, "ok")) && !json_is_set(usage))
        return 0;
    size_t reply_size = json_raw(json_get(reply, "choices")).size;
    return (uint64_t)json_int(json_get(usage, "prompt"), (int64_t)request_size / BYTES_PER_TOKEN) +
           (uint64_t)json_int(json_get(usage, "completion"), (int64_t)reply_size / BYTES_PER_TOKEN);
}

static size_t index_of(const json *line) {
    return (size_t)json_int(json_get(line, "index"), -1);
}

uint64_t results_store_earlier(const struct results_store *store, size_t index) {
    return index < store->fingerprints.count ? store->fingerprints.items[index] : 0;
}

bool results_store_has_compared(const struct results_store *store) {
    return store->verdicts[VERDICT_SAME] || store->verdicts[VERDICT_NOISE] ||
           store->verdicts[VERDICT_DIFFERS] || store->verdicts[VERDICT_NEW_FAILS];
}

static bool add_earlier_result(struct results_store *store, const struct jsonl_reader *line,
                               struct buf *why) {
    const json *result = line->value;
    size_t index = index_of(result);
    if (!result_check(line, "compare", why))
        return false;
    if (index >= MAX_REQUESTS || results_store_earlier(store, index))
        return explain(why, "%s:%zu has a bad or repeated index; use another folder", line->path,
                       line->number);
    while (store->fingerprints.count <= index)
        VEC_PUSH(&store->fingerprints, 0);
    store->fingerprints.items[index] = result_fingerprint(result);
    store->earlier_results++;
    store->verdicts[verdict_of(result)]++;
    for (size_t party = 0; party < PARTY_COUNT; party++)
        JSON_EACH(reply, json_get(result, side_name(party)))
            store->tokens += tokens_of(reply, json_raw(json_get(result, "request")).size);
    return true;
}

static bool read_results(struct results_store *store, struct buf *why) {
    memset(store->verdicts, 0, sizeof store->verdicts);
    store->tokens = store->earlier_results = store->fingerprints.count = 0;
    struct jsonl_reader line = {store->results.path, .repair = &store->results};
    bool ok = true;
    while (ok && jsonl_next(&line))
        ok = add_earlier_result(store, &line, why);
    return jsonl_close(&line, why) && ok;
}

/* Replaces one of the store's files with the lines of it that `keep` accepts. */
static bool filter(struct results_store *store, struct line_file *file,
                   bool (*keep)(struct results_store *store, const json *line), struct buf *why) {
    struct line_file draft = {0};
    struct jsonl_reader line = {file->path, .repair = file};
    bool ok = line_file_draft(&draft, file->path, why);
    while (ok && jsonl_next(&line))
        if (line.value && keep(store, line.value))
            ok = line_file_append(&draft, json_raw(line.value), why) &&
                 line_file_append(&draft, S("\n"), why);
    ok = jsonl_close(&line, why) && ok && line_file_commit(&draft, why);
    line_file_close(ok ? file : &draft);
    if (ok)
        *file = draft;
    return ok;
}

static bool keep_if_unassessed(struct results_store *store, const json *line) {
    if (results_store_earlier(store, index_of(line)))
        return false;
    struct slice copy = arena_copy(&store->arena, json_raw(line));
    VEC_PUSH(&store->earlier_replies, json_parse(&store->arena, copy, NULL));
    return true;
}

static bool keep_unless_failed(struct results_store *store, const json *result) {
    (void)store;
    bool has_failed = json_is(json_get(result, "cause"), cause_name(CAUSE_STATUS)) &&
                      !json_is_set(json_get(result, "disagreement"));
    return !has_failed && verdict_of(result) != VERDICT_NOT_MOVED;
}

static bool open_pending(struct results_store *store, const char *folder, struct buf *why) {
    struct buf path = {0};
    buf_printf(&path, "%s/" PENDING_NAME, folder);
    bool ok = line_file_open(&store->pending, buf_text(&path), why) &&
              filter(store, &store->pending, keep_if_unassessed, why);
    buf_free(&path);
    return ok;
}

bool results_store_open(struct results_store *store, const char *folder, bool retry_failed,
                        struct buf *why) {
    *store = (struct results_store){0};
    if (!results_open(&store->results, folder, why) || !read_results(store, why) ||
        !open_pending(store, folder, why))
        return false;
    bool none_succeeded = !results_store_has_compared(store) &&
                          !store->verdicts[VERDICT_OLD_FAILS] &&
                          !store->verdicts[VERDICT_NOT_MOVED];
    if (store->earlier_results && (retry_failed || none_succeeded) &&
        !(filter(store, &store->results, keep_unless_failed, why) && read_results(store, why)))
        return false;
    VEC_EACH(line, &store->earlier_replies)
        store->tokens += (uint64_t)json_int(json_get(*line, "tokens"), 0);
    return true;
}

void results_store_restore(struct results_store *store, struct comparison *comparison) {
    VEC_EACH(line, &store->earlier_replies) {
        if (!*line || index_of(*line) != comparison->index)
            continue;
        for (size_t party = 0; party < PARTY_COUNT; party++) {
            const json *reply = json_get(*line, side_name(party));
            if (reply && result_fingerprint(*line) == comparison->fingerprint)
                comparison_add_reply(comparison, party, json_raw(reply));
        }
        *line = NULL;
    }
}

bool results_store_add_reply(struct results_store *store, const struct comparison *comparison,
                             size_t party, const json *reply, struct buf *why) {
    uint64_t tokens = tokens_of(reply, comparison->specs[party == SIDE_NEW].body.size);
    store->tokens += tokens;
    /* A side's failure is not saved, so that a resumed run asks again. The judge's replies are told
     * apart by their places, so all of those are. */
    if (party != JUDGE && !json_is_true(json_get(reply, "ok")))
        return true;
    struct buf line = {0};
    result_open(comparison, &line);
    json_put_int(&line, "tokens", (int64_t)tokens);
    json_put_value(&line, side_name(party), reply);
    buf_add_text(&line, "}\n");
    bool ok = line_file_append(&store->pending, buf_slice(&line), why);
    buf_free(&line);
    return ok;
}

bool results_store_add_result(struct results_store *store, const struct comparison *comparison,
                              struct buf *why) {
    struct buf line = {0};
    result_write(comparison, "compare", &line);
    bool ok = line_file_append(&store->results, buf_slice(&line), why);
    store->verdicts[comparison->assessment.verdict] += ok;
    buf_free(&line);
    return ok;
}

void results_store_finish(struct results_store *store) {
    VEC_EACH(line, &store->earlier_replies)
        store->has_unassessed |= *line != NULL;
    if (!store->pending.size || (!store->has_unassessed && fsync(store->results.fd) == 0))
        unlink(store->pending.path);
}

void results_store_close(struct results_store *store) {
    line_file_close(&store->pending);
    line_file_close(&store->results);
    alloc_free(store->fingerprints.items);
    alloc_free(store->earlier_replies.items);
    arena_free(&store->arena);
}
