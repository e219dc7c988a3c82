#include "migrate/compare/decision/ci.h"

#include "base/utf8.h"
#include "migrate/compare/decision/summary.h"

/* Appends the text, escaping each `special` character as &#N;, which works in XML and Markdown. */
static void add_escaped(struct buf *out, struct slice text, const char *special) {
    struct buf printable = {0};
    utf8_add_printable(&printable, text);
    for (size_t at = 0; at < printable.size; at++) {
        if (strchr(special, printable.data[at]))
            buf_printf(out, "&#%d;", printable.data[at]);
        else
            buf_add_char(out, printable.data[at]);
    }
    buf_free(&printable);
}

static void add_markdown_text(struct buf *out, struct slice text) {
    add_escaped(out, text, "&<>\\`*_[]|~@#$");
}

static void add_xml_text(struct buf *out, struct slice text) {
    add_escaped(out, text, "&<>\"");
}

static void add_row(const struct decision *decision, const struct check *check, struct buf *out) {
    static const char *const outcomes[] = {"**Fails**", "**In doubt**", "Note", "Passes"};
    struct buf text = {0};
    summary_add_label(decision, check, &text);
    buf_add_text(out, "| ");
    add_markdown_text(out, buf_slice(&text));
    buf_printf(out, " | %s | ", outcomes[check->outcome]);
    buf_clear(&text);
    summary_add_check(check, &text);
    add_markdown_text(out, buf_slice(&text));
    buf_add_text(out, check->advice.size ? " **Next:** " : "");
    add_markdown_text(out, buf_slice(&check->advice));
    buf_add_text(out, " |\n");
    buf_free(&text);
}

static void add_table(const struct decision *decision, bool of_prominent, struct buf *out) {
    size_t rows = 0;
    VEC_EACH(check, &decision->checks.list) {
        if (summary_is_prominent(check) != of_prominent)
            continue;
        buf_add_text(out, rows++ ? "" : "\n| Check | Outcome | Finding |\n|---|---|---|\n");
        add_row(decision, check, out);
    }
}

void ci_add_markdown(const struct decision *decision, struct buf *out) {
    buf_printf(out, "**%s**\n\n", answer_title(decision->answer));
    VEC_EACH(statement, &decision->statements) {
        buf_add_text(out, "- ");
        add_markdown_text(out, slice_of(*statement));
        buf_add_char(out, '\n');
    }
    add_table(decision, true, out);
    buf_add_text(out, "\n<details><summary>Checks that pass</summary>\n");
    add_table(decision, false, out);
    buf_add_text(out, "\n</details>\n");
}

static void add_test_case(const struct decision *decision, const struct check *check,
                          struct buf *out) {
    struct buf text = {0};
    summary_add_label(decision, check, &text);
    buf_add_text(&text, ": ");
    summary_add_check(check, &text);
    buf_add_text(out, "    <testcase classname=\"chat2responses.compare");
    if (check->group && decision->tally->groups.count > 1) {
        buf_add_char(out, '.');
        add_xml_text(out, slice_of(check->group->title));
    }
    buf_printf(out, "\" name=\"%s\">", check->name);
    if (check->outcome <= CHECK_DOUBT) {
        buf_printf(out, "<%s message=\"", check->outcome == CHECK_FAIL ? "failure" : "error");
        add_xml_text(out, buf_slice(&text));
        buf_add_text(out, "\"/>");
    }
    buf_add_text(out, "<system-out>");
    add_xml_text(out, buf_slice(&text));
    buf_add_text(out, "</system-out></testcase>\n");
    buf_free(&text);
}

void ci_add_junit(const struct decision *decision, struct buf *out) {
    size_t counts[CHECK_PASS + 1] = {0};
    VEC_EACH(check, &decision->checks.list)
        counts[check->outcome]++;
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
               "  <testsuite name=\"chat2responses compare\" tests=\"%zu\" failures=\"%zu\" "
               "errors=\"%zu\">\n",
               decision->checks.list.count, counts[CHECK_FAIL], counts[CHECK_DOUBT]);
    VEC_EACH(check, &decision->checks.list)
        add_test_case(decision, check, out);
    buf_add_text(out, "    <system-out>");
    struct buf headline = {0};
    decision_add_headline(decision, &headline);
    add_xml_text(out, buf_slice(&headline));
    buf_free(&headline);
    buf_add_text(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
