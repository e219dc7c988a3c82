#include "migrate/compare/decision/ci.h"

#include "base/utf8.h"
#include "migrate/compare/decision/summary.h"

/* Writes each of the `special` characters as a numeric reference, which XML and Markdown share. */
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

static void add_table(const struct decision *decision, bool of_passes, struct buf *out) {
    static const char *const outcomes[] = {"**Fails**", "**In doubt**", "Passes"};
    buf_add_text(out, "\n| Check | Outcome | Evidence |\n|---|---|---|\n");
    struct buf text = {0};
    VEC_EACH(check, &decision->checks) {
        if ((check->outcome == CHECK_PASS) != of_passes)
            continue;
        buf_clear(&text);
        summary_add_check(check, &text);
        buf_printf(out, "| %s | %s | ", check->label, outcomes[check->outcome]);
        add_markdown_text(out, buf_slice(&text));
        buf_add_text(out, " |\n");
    }
    buf_free(&text);
}

void ci_add_markdown(const struct decision *decision, struct buf *out) {
    struct slice rest = buf_slice(&decision->headline);
    buf_add_text(out, "**");
    add_markdown_text(out, slice_take_until(&rest, ':'));
    buf_add_text(out, "**:");
    add_markdown_text(out, rest);
    buf_add_char(out, '\n');
    if (decision->checks.items[0].outcome != CHECK_PASS)
        add_table(decision, false, out);
    buf_add_text(out, "\n<details><summary>Checks that pass</summary>\n");
    add_table(decision, true, out);
    buf_add_text(out, "\n</details>\n");
}

static void add_test_case(const struct check *check, struct buf *out) {
    struct buf text = {0};
    buf_printf(&text, "%s: ", check->label);
    summary_add_check(check, &text);
    buf_printf(out, "    <testcase classname=\"chat2responses.compare\" name=\"%s\">", check->name);
    if (check->outcome != CHECK_PASS) {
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
    VEC_EACH(check, &decision->checks)
        counts[check->outcome]++;
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
               "  <testsuite name=\"chat2responses compare\" tests=\"%zu\" failures=\"%zu\" "
               "errors=\"%zu\">\n",
               decision->checks.count, counts[CHECK_FAIL], counts[CHECK_DOUBT]);
    VEC_EACH(check, &decision->checks)
        add_test_case(check, out);
    buf_add_text(out, "    <system-out>");
    add_xml_text(out, buf_slice(&decision->headline));
    buf_add_text(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
