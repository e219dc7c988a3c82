#include "migrate/check/survey.h"

#include "base/vec.h"
#include "migrate/schema/lookup.h"
#include "json/write.h"

enum { SHOWN_RANGES = 8, CHECK_VERSION = 1 };

struct group {
    struct finding finding;
    size_t rank; /* in order of first appearance */
    size_t count;
    size_t counted_for; /* the last request that it counted, from 1 */
    VEC(size_t) lines;
    bool has_more_lines;
};

/* What becomes of a request, by its worst finding. */
enum prospect { UNCHANGED, CHANGED, FAILING, UNREADABLE, PROSPECTS };

struct survey {
    struct lookup by_text; /* its arena holds the groups */
    VEC(struct group *) groups;
    size_t groups_of[FINDING_KINDS];
    struct buf key;
    size_t items;
    size_t schemas;
    size_t prospects[PROSPECTS];
    enum prospect current;
};

struct survey *survey_new(void) {
    return NEW(struct survey);
}

void survey_free(struct survey *survey) {
    VEC_EACH(group, &survey->groups)
        alloc_free((*group)->lines.items);
    alloc_free(survey->groups.items);
    lookup_free(&survey->by_text);
    buf_free(&survey->key);
    alloc_free(survey);
}

static struct group *find_group(struct survey *survey, const struct finding *finding) {
    /* A refused field is one group, though only a request's first refusal comes with a message. */
    struct finding gist = *finding;
    if (gist.kind == FINDING_REFUSED || gist.kind == FINDING_CHAT)
        gist.message = NULL;
    buf_clear(&survey->key);
    finding_put(&gist, &survey->key);
    return (struct group *)lookup_get(&survey->by_text, NULL, buf_slice(&survey->key));
}

/* Follows a find_group() that found nothing. */
static struct group *add_group(struct survey *survey, const struct finding *finding) {
    struct arena *arena = &survey->by_text.arena;
    struct group *group = arena_alloc(arena, sizeof *group);
    *group = (struct group){*finding, .rank = survey->groups.count};
    struct finding *own = &group->finding;
    const char **texts[] = {&own->field, &own->schema,  &own->path,
                            &own->rule,  &own->message, &own->remedy};
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        *texts[at] = arena_copy(arena, slice_of(*texts[at])).data;
    lookup_add(&survey->by_text, NULL, buf_slice(&survey->key), group);
    VEC_PUSH(&survey->groups, group);
    survey->groups_of[finding->kind]++;
    return group;
}

static struct group *group_for(struct survey *survey, const struct finding *finding) {
    struct finding others = {finding->kind, .message = "others; --each lists every one"};
    struct group *group = find_group(survey, finding);
    if (!group && survey->groups_of[finding->kind] >= SURVEY_MOST_GROUPS)
        group = find_group(survey, finding = &others);
    return group ? group : add_group(survey, finding);
}

static enum prospect prospect_of(const struct finding *finding) {
    if (finding_fails(finding))
        return finding->kind == FINDING_BAD_LINE ? UNREADABLE : FAILING;
    return finding->kind == FINDING_SCHEMA_WARNING ? UNCHANGED : CHANGED;
}

void survey_note(struct survey *survey, size_t line, const struct finding *finding) {
    survey->current = MAX(survey->current, prospect_of(finding));
    struct group *group = group_for(survey, finding);
    if (group->counted_for == survey->items + 1)
        return;
    group->counted_for = survey->items + 1;
    group->count++;
    if (group->lines.count && *VEC_LAST(&group->lines) == line)
        return;
    if (group->lines.count < SURVEY_MOST_LINES)
        VEC_PUSH(&group->lines, line);
    else
        group->has_more_lines = true;
}

void survey_count(struct survey *survey, size_t strict_schemas) {
    survey->items++;
    survey->schemas += strict_schemas;
    survey->prospects[survey->current]++;
    survey->current = UNCHANGED;
}

bool survey_is_empty(const struct survey *survey) {
    return !survey->items;
}

bool survey_fails(const struct survey *survey) {
    return survey->prospects[FAILING] || survey->prospects[UNREADABLE];
}

static int compare_groups(const void *left, const void *right) {
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;
    if (a->finding.kind != b->finding.kind)
        return a->finding.kind < b->finding.kind ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->rank < b->rank ? -1 : 1;
}

static void sort_groups(struct survey *survey) {
    if (survey->groups.count)
        qsort(survey->groups.items, survey->groups.count, sizeof(struct group *), compare_groups);
}

/* "lines 1-4, 9, ..." */
static void print_lines(const struct group *group, struct buf *out) {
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

static void print_group(const struct group *group, struct buf *out) {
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

void survey_print(struct survey *survey, struct buf *out) {
    static const char *const headings[FINDING_KINDS] = {
        [FINDING_BAD_LINE] = "Bad lines (not checked)",
        [FINDING_INVALID] = "Invalid (the proxy answers 400)",
        [FINDING_REFUSED] = "Refused (the Responses API cannot do this; the proxy answers 400)",
        [FINDING_SCHEMA_ERROR] = "Schema errors (OpenAI answers 400)",
        [FINDING_SCHEMA_WARNING] = "Schema warnings",
        [FINDING_CHAT] = "Sent to the old endpoint because of",
        [FINDING_DROPPED] = "Dropped (left out, and reported)",
        [FINDING_EMULATED] = "Emulated (the proxy does it)",
        [FINDING_RENAMED] = "Renamed by a rule",
        [FINDING_ADDED] = "Added by a rule"};
    sort_groups(survey);
    enum finding_kind kind = FINDING_KINDS;
    VEC_EACH(group, &survey->groups) {
        if ((*group)->finding.kind != kind)
            buf_printf(out, "%s%s\n", kind == FINDING_KINDS ? "" : "\n",
                       headings[(*group)->finding.kind]);
        kind = (*group)->finding.kind;
        print_group(*group, out);
    }
    const size_t *counts = survey->prospects;
    size_t requests = survey->items - counts[UNREADABLE];
    buf_printf(
        out, "%s%zu request%s with %zu strict schema%s: %zu unchanged, %zu changed, %zu would fail",
        survey->groups.count ? "\n" : "", requests, plural(requests), survey->schemas,
        plural(survey->schemas), counts[UNCHANGED], counts[CHANGED], counts[FAILING]);
    if (counts[UNREADABLE])
        buf_printf(out, "; %zu bad line%s", counts[UNREADABLE], plural(counts[UNREADABLE]));
    buf_add_text(out, ".\n");
}

static void put_group(const struct group *group, struct buf *out) {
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

void survey_put(struct survey *survey, struct buf *out) {
    static const char *const names[PROSPECTS] = {"unchanged", "changed", "failing", "bad_lines"};
    sort_groups(survey);
    json_open_object(out, NULL);
    json_put_int(out, "version", CHECK_VERSION);
    json_put_bool(out, "ok", !survey_fails(survey));
    json_put_int(out, "requests", (int64_t)(survey->items - survey->prospects[UNREADABLE]));
    for (size_t at = 0; at < PROSPECTS; at++)
        json_put_int(out, names[at], (int64_t)survey->prospects[at]);
    json_put_int(out, "strict_schemas", (int64_t)survey->schemas);
    json_open_array(out, "findings");
    VEC_EACH(group, &survey->groups)
        put_group(*group, out);
    json_close_array(out);
    json_close_object(out);
    buf_add_char(out, '\n');
}
