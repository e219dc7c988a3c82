#include "migrate/compare/results_store.h"

#include <unistd.h>

#include "migrate/compare/reply.h"
#include "json/write.h"

enum { BYTES_PER_TOKEN = 4, MAX_REQUESTS = 1 << 25 };

/* The tokens that a reply takes from the budget. Without usage, they are estimated from sizes. */
static uint64_t tokens_of(const json *reply, size_t request_size) {
    const json *usage = json_get(reply, "usage");
    if (reply_is_recorded(reply) || (!reply_is_ok(reply) && !json_is_set(usage)))
        return 0;
    size_t reply_size = json_raw(json_get(reply, "choices")).size;
    return (uint64_t)json_int(json_get(usage, "prompt"), (int64_t)request_size / BYTES_PER_TOKEN) +
           (uint64_t)json_int(json_get(usage, "completion"), (int64_t)reply_size / BYTES_PER_TOKEN);
}

static uint64_t tokens_of_result(const json *result) {
    uint64_t tokens = 0;
    for (size_t party = 0; party < PARTY_COUNT; party++)
        JSON_EACH(reply, json_get(result, side_name(party)))
            tokens += tokens_of(reply, json_raw(json_get(result, "request")).size);
    return tokens;
}

static size_t index_of(const json *line) {
    return (size_t)json_int(json_get(line, "index"), -1);
}

static struct earlier *entry_at(struct results_store *store, size_t index) {
    while (store->earlier.count <= index)
        VEC_PUSH(&store->earlier, (struct earlier){0});
    return &store->earlier.items[index];
}

struct earlier *results_store_earlier(const struct results_store *store, size_t index) {
    bool has_result = index < store->earlier.count && store->earlier.items[index].fingerprint;
    return has_result ? &store->earlier.items[index] : NULL;
}

bool results_store_has_compared(const struct results_store *store) {
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (store->verdicts[verdict] && is_compared(verdict))
            return true;
    return false;
}

const char *results_store_change(const struct results_store *store,
                                 const struct comparison *comparison) {
    bool is_pending = results_store_earlier(store, comparison->index)->is_pending;
    struct jsonl_reader line = {.path = is_pending ? store->pending.path : store->results.path};
    struct buf ignored = {0};
    while (jsonl_next(&line) && index_of(line.value) != comparison->index)
        continue;
    const char *change = result_change(line.value, comparison);
    jsonl_close(&line, &ignored);
    buf_free(&ignored);
    return change;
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
    struct earlier *earlier = entry_at(store, index);
    earlier->fingerprint = hash_in(result, "fingerprint");
    earlier->grade_fingerprint = hash_in(json_get(result, "grade"), "fingerprint");
    earlier->source = source_of(result);
    store->earlier_results++;
    store->verdicts[verdict_of(result)]++;
    store->tokens += tokens_of_result(result);
    return true;
}

static void forget_earlier(struct results_store *store) {
    VEC_EACH(earlier, &store->earlier)
        alloc_free(earlier->pending.items);
    memset(store->verdicts, 0, sizeof store->verdicts);
    store->tokens = store->earlier_results = store->earlier.count = 0;
}

static bool read_results(struct results_store *store, struct buf *why) {
    forget_earlier(store);
    struct jsonl_reader line = {store->results.path, .repair = &store->results};
    bool ok = true;
    while (ok && jsonl_next(&line))
        ok = add_earlier_result(store, &line, why);
    return jsonl_close(&line, why) && ok;
}

static bool copy_line(const struct jsonl_reader *line, struct line_file *to, struct buf *why) {
    return line_file_append(to, line->text, why) &&
           (slice_ends_with(line->text, "\n") || line_file_append(to, S("\n"), why));
}

/* Rewrites one of the store's files, with only the lines that `keep` accepts. */
static bool filter(struct results_store *store, struct line_file *file,
                   bool (*keep)(struct results_store *store, const json *line), struct buf *why) {
    struct line_file draft = {0};
    struct jsonl_reader line = {file->path, .repair = file};
    bool ok = line_file_draft(&draft, file->path, why);
    while (ok && jsonl_next(&line))
        if (line.value && keep(store, line.value))
            ok = copy_line(&line, &draft, why);
    ok = jsonl_close(&line, why) && ok && line_file_commit(&draft, why);
    line_file_close(ok ? file : &draft);
    if (ok)
        *file = draft;
    return ok;
}

static bool keep_if_unassessed(struct results_store *store, const json *line) {
    return index_of(line) < MAX_REQUESTS && !results_store_earlier(store, index_of(line));
}

static bool read_pending(struct results_store *store, struct buf *why) {
    struct jsonl_reader line = {.path = store->pending.path};
    bool ok = true;
    for (off_t offset = 0; ok && jsonl_next(&line); offset += (off_t)line.text.size) {
        struct earlier *earlier = entry_at(store, index_of(line.value));
        VEC_PUSH(&earlier->pending, (struct line_place){offset, line.text.size});
        store->tokens += count_in(line.value, "tokens");
        if (json_get(line.value, "verdict")) {
            earlier->is_pending = true;
            ok = add_earlier_result(store, &line, why);
        }
    }
    return jsonl_close(&line, why) && ok;
}

static bool read_folder(struct results_store *store, struct buf *why) {
    return read_results(store, why) && filter(store, &store->pending, keep_if_unassessed, why) &&
           read_pending(store, why);
}

static bool keep_unless_failed(struct results_store *store, const json *result) {
    (void)store;
    bool has_failed = json_is(json_get(result, "cause"), cause_name(CAUSE_STATUS)) &&
                      !json_is_set(json_get(result, "disagreement"));
    return !has_failed && verdict_of(result) != VERDICT_NOT_MOVED;
}

bool results_store_open(struct results_store *store, const char *folder, bool retry_failed,
                        struct buf *why) {
    *store = (struct results_store){0};
    struct buf path = {0};
    buf_printf(&path, "%s/" PENDING_NAME, folder);
    bool ok = results_open(&store->results, folder, why) &&
              line_file_open(&store->pending, buf_text(&path), why) && read_folder(store, why);
    buf_free(&path);
    bool none_succeeded = !results_store_has_compared(store) &&
                          !store->verdicts[VERDICT_OLD_FAILS] &&
                          !store->verdicts[VERDICT_NOT_MOVED];
    if (ok && store->earlier_results && (retry_failed || none_succeeded))
        ok = filter(store, &store->results, keep_unless_failed, why) &&
             filter(store, &store->pending, keep_unless_failed, why) && read_folder(store, why);
    return ok;
}

static bool keep_if_graded(struct results_store *store, const json *result) {
    const struct earlier *earlier = results_store_earlier(store, index_of(result));
    return !earlier || !earlier->needs_grading;
}

/* Each result is appended to pending.jsonl before it is removed from results.jsonl, so that a crash
 * between the two steps loses no reply. */
bool results_store_reopen(struct results_store *store, struct buf *why) {
    struct jsonl_reader line = {.path = store->results.path};
    bool ok = true;
    while (ok && jsonl_next(&line))
        ok = keep_if_graded(store, line.value) || copy_line(&line, &store->pending, why);
    return jsonl_close(&line, why) && ok && filter(store, &store->results, keep_if_graded, why) &&
           read_folder(store, why);
}

/* Keeps a stored verdict that no score can change: a failure, or any verdict on one model.
 * Assessing the replies again would use another estimate of the run's noise, and might ask for more
 * calls. */
static void restore_verdict(struct comparison *comparison, const json *result) {
    static const char *const details[] = {"differences", "cause", "unsettled", "disagreement"};
    enum verdict verdict = verdict_of(result);
    if (is_compared(verdict) && verdict != VERDICT_NEW_FAILS &&
        samples_question(&comparison->samples) != QUESTION_SAME)
        return;
    comparison->is_assessed = true;
    comparison->assessment.verdict = verdict;
    for (size_t at = 0; at < COUNT_OF(details); at++)
        json_put_compact(&comparison->assessment.details, details[at],
                         json_get(result, details[at]));
}

/* Gives the comparison the replies on one line of pending.jsonl. The judge's replies are left out
 * if the judge or the expected answer has changed. */
static void restore_line(struct comparison *comparison, const json *line) {
    bool has_same_judge =
        hash_in(json_get(line, "grade"), "fingerprint") == comparison->grade.fingerprint;
    for (size_t party = 0; party < (has_same_judge ? PARTY_COUNT : SIDE_COUNT); party++) {
        const json *replies = json_get(line, side_name(party));
        if (json_kind(replies) == JSON_OBJECT)
            comparison_add_reply(comparison, party, json_raw(replies));
        else
            JSON_EACH(reply, replies)
                comparison_add_reply(comparison, party, json_raw(reply));
    }
    if (json_is_set(json_get(line, "translated")))
        buf_set(&comparison->sent, json_raw(json_get(line, "translated")));
    if (json_get(line, "verdict"))
        restore_verdict(comparison, line);
}

void results_store_restore(struct results_store *store, struct comparison *comparison) {
    if (comparison->index >= store->earlier.count)
        return;
    struct earlier *earlier = &store->earlier.items[comparison->index];
    struct arena arena = {0};
    VEC_EACH(place, &earlier->pending) {
        char *text = arena_alloc(&arena, place->size);
        ssize_t size = pread(store->pending.fd, text, place->size, place->offset);
        const json *line =
            json_parse_within(&arena, (struct slice){text, (size_t)MAX(size, 0)}, SIZE_MAX, NULL);
        if (hash_in(line, "fingerprint") == comparison->fingerprint)
            restore_line(comparison, line);
    }
    arena_free(&arena);
    earlier->pending.count = 0;
}

bool results_store_add_reply(struct results_store *store, const struct comparison *comparison,
                             size_t party, const json *reply, struct buf *why) {
    uint64_t tokens = tokens_of(reply, comparison->specs[party == SIDE_NEW].body.size);
    store->tokens += tokens;
    /* A failure is not saved, so that a resumed run asks again. */
    if (!reply_is_ok(reply))
        return true;
    struct buf line = {0};
    result_open(comparison->index, comparison->fingerprint, &line);
    json_put_int(&line, "tokens", (int64_t)tokens);
    json_put_value(&line, side_name(party), reply);
    if (party == SIDE_NEW && comparison->samples.of[SIDE_NEW].count == 1)
        comparison_put_sent(comparison, &line);
    if (party == JUDGE)
        grade_put(&comparison->grade, &comparison->samples, &comparison->secrets, &line);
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
    VEC_EACH(earlier, &store->earlier)
        store->has_unassessed |= earlier->pending.count > 0;
    if (!store->pending.size || (!store->has_unassessed && fsync(store->results.fd) == 0))
        unlink(store->pending.path);
}

void results_store_close(struct results_store *store) {
    line_file_close(&store->pending);
    line_file_close(&store->results);
    forget_earlier(store);
    alloc_free(store->earlier.items);
}
