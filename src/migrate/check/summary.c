#include "migrate/check/summary.h"

#include "json/write.h"

/* Once a kind has MAX_GROUPS groups, further findings of that kind share one group. Once a group
 * has MAX_LINES lines, further requests are counted without their line numbers. */
enum { MAX_GROUPS = 300, MAX_LINES = 1000, SHOWN_RANGES = 8, CHECK_VERSION = 1 };

struct finding_group {
    struct finding finding;
    struct slice key; /* equal for the findings that belong together */
    size_t rank;      /* in order of first appearance */
    size_t count;
    size_t last_item; /* the number, from 1, of the last request counted in this group */
    VEC(size_t) lines;
    bool has_more_lines;
};

static void add_group(struct check_summary *summary, struct finding finding, struct slice key) {
    const char **texts[] = {&finding.field, &finding.schema,  &finding.path,
                            &finding.rule,  &finding.message, &finding.remedy};
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        *texts[at] = arena_copy(&summary->arena, slice_of(*texts[at])).data;
    struct finding_group group = {finding, arena_copy(&summary->arena, key),
                                  .rank = summary->groups[finding.kind].count};
    VEC_PUSH(&summary->groups[finding.kind], group);
}

static struct finding_group *group_for(struct check_summary *summary,
                                       const struct finding *finding) {
    /* Only a request's first refused field gets a message, so the same refusal may come with or
     * without one. The message is therefore left out of the group's key. */
    struct finding identity = *finding;
    enum finding_kind kind = finding->kind;
    if (kind == FINDING_REFUSED || kind == FINDING_CHAT)
        identity.message = NULL;
    struct buf key = {0};
    finding_put(&identity, &key);
    size_t at = 0;
    size_t count = summary->groups[kind].count;
    while (at < MIN(count, MAX_GROUPS) &&
           !slice_equal(summary->groups[kind].items[at].key, buf_slice(&key)))
        at++;
    const struct finding others = {kind, .message = "others; --each lists every one"};
    if (at == count)
        add_group(summary, at < MAX_GROUPS ? *finding : others, buf_slice(&key));
    buf_free(&key);
    struct finding_group *group = &summary->groups[kind].items[at];
    if (!*group->finding.message && finding->message && *finding->message)
        group->finding.message = arena_copy(&summary->arena, slice_of(finding->message)).data;
    return group;
}

static enum request_status status_for(enum finding_kind kind) {
    if (kind < FINDING_SCHEMA_WARNING)
        return kind == FINDING_BAD_LINE ? REQUEST_BAD_LINE : REQUEST_FAILS;
    if (kind == FINDING_SCHEMA_WARNING || kind == FINDING_LEFT_OFF)
        return REQUEST_UNCHANGED;
    return kind == FINDING_UNKNOWN ? REQUEST_HAS_UNKNOWN_FIELDS : REQUEST_CHANGED;
}

void check_summary_add(struct check_summary *summary, size_t line, const struct finding *finding) {
    summary->current = MAX(summary->current, status_for(finding->kind));
    summary->current_has[finding->kind] = true;
    struct finding_group *group = group_for(summary, finding);
    if (group->last_item == summary->items + 1)
        return;
    group->last_item = summary->items + 1;
    group->count++;
    if (group->lines.count && *VEC_LAST(&group->lines) == line)
        return;
    if (group->lines.count < MAX_LINES)
        VEC_PUSH(&group->lines, line);
    else
        group->has_more_lines = true;
}

void check_summary_next(struct check_summary *summary, size_t strict_schemas) {
    summary->items++;
    summary->schemas += strict_schemas;
    summary->counts[summary->current]++;
    summary->current = REQUEST_UNCHANGED;
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        summary->requests_with[kind] += summary->current_has[kind];
        summary->current_has[kind] = false;
    }
}

bool check_summary_fails(const struct check_summary *summary) {
    return summary->counts[REQUEST_FAILS] || summary->counts[REQUEST_BAD_LINE];
}

/* Appends the group's line numbers, as in "lines 1-4, 9, ...". */
static void print_lines(const struct finding_group *group, struct buf *out) {
    const size_t *lines = group->lines.items;
    size_t count = group->lines.count;
    buf_printf(out, "line%s ", plural(count));
    size_t at = 0;
    for (size_t ranges = 0; at < count && ranges < SHOWN_RANGES; ranges++) {
        size_t first = lines[at++];
        while (at < count && lines[at] == lines[at - 1] + 1)
            at++;
        buf_printf(out, "%s%zu", ranges ? ", " : "", first);
        if (lines[at - 1] > first)
            buf_printf(out, "-%zu", lines[at - 1]);
    }
    if (at < count || group->has_more_lines)
        buf_add_text(out, ", ...");
}

static void print_group(const struct finding_group *group, struct buf *out) {
    buf_add_text(out, "  ");
    size_t start = out->size;
    finding_add_subject(&group->finding, out);
    if (out->size > start)
        buf_printf(out, ": %zu request%s, ", group->count, plural(group->count));
    else if (group->count > 1)
        buf_printf(out, "%zu times, ", group->count);
    print_lines(group, out);
    if (*group->finding.message) {
        buf_add_text(out, "\n      ");
        finding_add_advice(&group->finding, out);
    }
    buf_add_char(out, '\n');
}

static void print_totals(const struct check_summary *summary, struct buf *out) {
    const size_t *counts = summary->counts;
    const size_t *with = summary->requests_with;
    size_t requests = summary->items - counts[REQUEST_BAD_LINE];
    buf_printf(out, "%zu request%s with %zu strict schema%s: %zu unchanged", requests,
               plural(requests), summary->schemas, plural(summary->schemas),
               counts[REQUEST_UNCHANGED]);
    if (counts[REQUEST_HAS_UNKNOWN_FIELDS])
        buf_printf(out, ", %zu passed on with unknown fields", counts[REQUEST_HAS_UNKNOWN_FIELDS]);
    buf_printf(out, ", %zu changed", counts[REQUEST_CHANGED]);
    /* If a model is renamed, "0 would fail" is left out, since only a real call could tell. */
    if (counts[REQUEST_FAILS] || !with[FINDING_RENAMED])
        buf_printf(out, ", %zu would fail", counts[REQUEST_FAILS]);
    if (counts[REQUEST_BAD_LINE])
        buf_printf(out, "; %zu bad line%s", counts[REQUEST_BAD_LINE],
                   plural(counts[REQUEST_BAD_LINE]));
    buf_add_text(out, ".\n");
    if (with[FINDING_CHAT])
        buf_printf(out, "%zu would stay on the Chat endpoint.\n", with[FINDING_CHAT]);
    if (with[FINDING_RENAMED])
        buf_printf(
            out,
            "%zu would go to another model: %zu may lose a field and %zu may fail. Run probe "
            "with the same --config to see which fields that model accepts.\n",
            with[FINDING_RENAMED], with[FINDING_MAY_DROP], with[FINDING_MAY_FAIL]);
}

static void print_summary(const struct check_summary *summary, struct buf *out) {
    static const char *const headings[FINDING_KINDS] = {
        [FINDING_BAD_LINE] = "Bad lines (not checked)",
        [FINDING_INVALID] = "Invalid (the proxy answers 400)",
        [FINDING_REFUSED] = "Refused (the Responses API cannot do this; the proxy answers 400)",
        [FINDING_SCHEMA_ERROR] = "Schema errors (OpenAI answers 400)",
        [FINDING_SCHEMA_WARNING] = "Schema warnings",
        [FINDING_MAY_FAIL] =
            "May fail (if the new model rejects the field, which the proxy does not drop)",
        [FINDING_MAY_DROP] =
            "May be dropped (if the new model rejects the field, as reasoning models do)",
        [FINDING_UNKNOWN] =
            "Unknown fields (sent as they are; OpenAI rejects fields that it does not know)",
        [FINDING_CHAT] = "Not moved (sent to the Chat endpoint because of these fields)",
        [FINDING_DROPPED] = "Dropped (left out, and reported)",
        [FINDING_EMULATED] = "Emulated (the proxy does it)",
        [FINDING_RENAMED] = "Renamed by a rule",
        [FINDING_ADDED] = "Added by a rule",
        [FINDING_LEFT_OFF] = "Left off (members of an example that are not Chat fields)"};
    const char *separator = "";
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (!summary->groups[kind].count)
            continue;
        buf_printf(out, "%s%s\n", separator, headings[kind]);
        VEC_EACH(group, &summary->groups[kind])
            print_group(group, out);
        separator = "\n";
    }
    buf_add_text(out, separator);
    print_totals(summary, out);
}

static void put_group(const struct finding_group *group, struct buf *out) {
    json_open_object(out, NULL);
    finding_put(&group->finding, out);
    json_put_int(out, "count", (int64_t)group->count);
    json_open_array(out, "lines");
    VEC_EACH(line, &group->lines)
        json_put_int(out, NULL, (int64_t)*line);
    json_close_array(out);
    json_put_bool(out, "more_lines", group->has_more_lines);
    json_close_object(out);
}

static void put_summary(const struct check_summary *summary, struct buf *out) {
    static const char *const names[REQUEST_STATUSES] = {"unchanged", "with_unknown_fields",
                                                        "changed", "failing", "bad_lines"};
    json_open_object(out, NULL);
    json_put_int(out, "version", CHECK_VERSION);
    json_put_bool(out, "ok", !check_summary_fails(summary));
    json_put_int(out, "requests", (int64_t)(summary->items - summary->counts[REQUEST_BAD_LINE]));
    for (size_t at = 0; at < REQUEST_STATUSES; at++)
        json_put_int(out, names[at], (int64_t)summary->counts[at]);
    json_put_int(out, "on_chat", (int64_t)summary->requests_with[FINDING_CHAT]);
    json_put_int(out, "may_lose_fields", (int64_t)summary->requests_with[FINDING_MAY_DROP]);
    json_put_int(out, "may_fail", (int64_t)summary->requests_with[FINDING_MAY_FAIL]);
    json_put_int(out, "strict_schemas", (int64_t)summary->schemas);
    json_open_array(out, "findings");
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        VEC_EACH(group, &summary->groups[kind])
            put_group(group, out);
    json_close_array(out);
    json_close_object(out);
    buf_add_char(out, '\n');
}

static int most_frequent_first(const void *left, const void *right) {
    const struct finding_group *a = left;
    const struct finding_group *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->rank < b->rank ? -1 : 1;
}

void check_summary_write(struct check_summary *summary, bool as_json, struct buf *out) {
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (summary->groups[kind].count)
            qsort(summary->groups[kind].items, summary->groups[kind].count,
                  sizeof(struct finding_group), most_frequent_first);
    if (as_json)
        put_summary(summary, out);
    else
        print_summary(summary, out);
}

void check_summary_free(struct check_summary *summary) {
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        VEC_EACH(group, &summary->groups[kind])
            alloc_free(group->lines.items);
        alloc_free(summary->groups[kind].items);
    }
    arena_free(&summary->arena);
}
