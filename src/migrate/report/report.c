#include "migrate/report/report.h"

#include <errno.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "migrate/compare/decision/summary.h"
#include "migrate/compare/line_file.h"
#include "migrate/report/assets.h"
#include "migrate/report/row.h"
#include "json/write.h"

struct rendering {
    const char *results_path;
    struct line_file page;
    struct buf text; /* the part of the page that is not written yet */
    struct tally *tally;
    size_t rows_size;
    struct buf *why;
};

static bool flush(struct rendering *r) {
    bool ok = line_file_append(&r->page, buf_slice(&r->text), r->why);
    buf_clear(&r->text);
    return ok;
}

/* Escapes every "<", so that nothing in the JSON can end its script element or open a comment. */
static void add_json(struct buf *out, struct slice text) {
    while (text.size && memchr(text.data, '<', text.size)) {
        buf_add(out, slice_take_until(&text, '<'));
        buf_add_text(out, "\\u003c");
    }
    buf_add(out, text);
}

/* Appends an asset's hash for the Content-Security-Policy, which blocks any other script or
 * style. */
static void add_hash(struct buf *out, struct slice asset) {
    unsigned char digest[SHA256_SIZE];
    unsigned char base64[2 * SHA256_SIZE];
    hash_sha256(asset, digest);
    EVP_EncodeBlock(base64, digest, sizeof digest);
    buf_printf(out, "sha256-%s", (const char *)base64);
}

static bool write_row(struct rendering *r, const struct jsonl_reader *line) {
    int64_t version = json_int(json_get(line->value, "version"), 0);
    if (version > RESULTS_VERSION)
        return explain(r->why,
                       "%s has results of format version %lld; this program reads version %d",
                       r->results_path, (long long)version, RESULTS_VERSION);
    if (!tally_add(r->tally, line->value)) {
        r->tally->damaged += slice_trim(line->text).size > 0;
        return true;
    }
    struct buf row = {0};
    row_write(line, r->rows_size, &row);
    add_json(&r->text, buf_slice(&row));
    r->rows_size += row.size;
    buf_free(&row);
    return flush(r);
}

static bool write_rows(struct rendering *r) {
    struct jsonl_reader line = {.path = r->results_path};
    bool ok = true;
    while (ok && jsonl_next(&line))
        ok = write_row(r, &line);
    ok = jsonl_close(&line, r->why) && ok;
    if (ok && r->tally->damaged && !r->rows_size)
        return explain(r->why, "cannot read %s: no line of it is a result of compare in UTF-8",
                       r->results_path);
    return ok;
}

static void add_summary(struct rendering *r) {
    struct buf summary = {0};
    json_open_object(&summary, NULL);
    struct decision decision;
    decision_make(&decision, r->tally);
    summary_put(&decision, &summary, "tally");
    decision_free(&decision);
    json_open_object(&summary, "meanings");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_put_text(&summary, verdict_name(verdict), verdict_meaning(verdict));
    json_close_object(&summary);
    json_put_int(&summary, "damaged", (int64_t)r->tally->damaged);
    json_put_text(&summary, "version", C2R_VERSION);
    json_close_object(&summary);
    add_json(&r->text, buf_slice(&summary));
    buf_free(&summary);
}

/* Fills in each @name@ of the template. The template has the summary after the rows, so that one
 * pass over the results is enough. */
static bool write_page(struct rendering *r) {
    for (struct slice rest = page_html; rest.size;) {
        buf_add(&r->text, slice_take_until(&rest, '@'));
        struct slice name = slice_take_until(&rest, '@');
        struct slice asset = slice_starts_with(name, "css") ? page_css : page_js;
        if (slice_is(name, "css") || slice_is(name, "js"))
            buf_add(&r->text, asset);
        else if (slice_ends_with(name, "-hash"))
            add_hash(&r->text, asset);
        else if (slice_is(name, "summary"))
            add_summary(r);
        else if (slice_is(name, "rows") && !write_rows(r))
            return false;
    }
    return flush(r);
}

static bool may_replace(const char *path, const struct stat *results, struct buf *why) {
    struct stat target;
    if (stat(path, &target) != 0)
        return true;
    if (target.st_dev == results->st_dev && target.st_ino == results->st_ino)
        return explain(why, "cannot write %s: that is the results file", path);
    return S_ISREG(target.st_mode) ||
           explain(why, "cannot write %s: it is not a regular file", path);
}

const char *report_path(struct buf *path, const char *results, const char *name) {
    struct stat status;
    const char *slash = strrchr(results, '/');
    if (stat(results, &status) == 0 && S_ISDIR(status.st_mode))
        buf_printf(path, "%s%s%s", results, slash && !slash[1] ? "" : "/",
                   name ? name : RESULTS_NAME);
    else if (name)
        buf_printf(path, "%.*s%s", slash ? (int)(slash + 1 - results) : 0, results, name);
    else
        buf_add_text(path, results);
    return buf_text(path);
}

bool report_render(const char *results_path, struct tally *tally, const char *page_path,
                   struct buf *why) {
    struct stat status;
    if (stat(results_path, &status) != 0)
        return explain(why, "cannot read %s: %s", results_path, strerror(errno));
    if (!may_replace(page_path, &status, why))
        return false;
    struct rendering r = {results_path, .tally = tally, .why = why};
    bool ok = line_file_draft(&r.page, page_path, why) && write_page(&r) &&
              line_file_commit(&r.page, why);
    line_file_close(&r.page);
    buf_free(&r.text);
    return ok;
}
