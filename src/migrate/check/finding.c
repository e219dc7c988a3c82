#include "migrate/check/finding.h"

#include "base/utf8.h"
#include "json/write.h"

static const char *const KIND_NAMES[FINDING_KINDS] = {
    "bad-line", "invalid", "refused", "schema-error", "schema-warning", "may-fail", "may-drop",
    "unknown",  "chat",    "dropped", "emulated",     "renamed",        "added",    "left-off"};

struct finding finding_of_problem(const struct schema_problem *problem) {
    return (struct finding){problem->is_error ? FINDING_SCHEMA_ERROR : FINDING_SCHEMA_WARNING,
                            .path = problem->path, .rule = problem->rule,
                            .message = problem->message, .remedy = problem->remedy};
}

static bool is_given(const char *text) {
    return text && *text;
}

static void put_if_given(struct buf *out, const char *key, const char *text) {
    if (is_given(text))
        json_put_text(out, key, text);
}

void finding_put(const struct finding *finding, struct buf *out) {
    json_put_text(out, "kind", KIND_NAMES[finding->kind]);
    put_if_given(out, "field", finding->field);
    put_if_given(out, "schema", finding->schema);
    put_if_given(out, "path", finding->path);
    put_if_given(out, "rule", finding->rule);
    put_if_given(out, "message", finding->message);
    put_if_given(out, "remedy", finding->remedy);
}

static void add_if_given(struct buf *out, const char *before, const char *text, const char *after) {
    if (!is_given(text))
        return;
    buf_add_text(out, before);
    utf8_add_printable(out, slice_of(text));
    buf_add_text(out, after);
}

void finding_add_subject(const struct finding *finding, struct buf *out) {
    add_if_given(out, "", finding->field, "");
    add_if_given(out, "", finding->path, "");
    add_if_given(out, " (", finding->schema, ")");
}

void finding_add_advice(const struct finding *finding, struct buf *out) {
    add_if_given(out, "", finding->message, "");
    add_if_given(out, ". ", finding->remedy, ".");
}

void finding_print(const struct finding *finding, struct buf *out) {
    buf_printf(out, "%s: ", KIND_NAMES[finding->kind]);
    size_t start = out->size;
    finding_add_subject(finding, out);
    if (out->size > start && is_given(finding->message))
        buf_add_text(out, ": ");
    finding_add_advice(finding, out);
    buf_add_char(out, '\n');
}
