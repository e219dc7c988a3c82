#include "migrate/report/report.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "migrate/compare/summary.h"
#include "migrate/report/assets.h"
#include "migrate/report/row.h"
#include "json/write.h"

struct rendering {
    const char *results_path;
    FILE *results;
    FILE *page;
    struct tally *tally;
    size_t rows_size;
    size_t damaged; /* lines that are no results */
    struct buf *error;
};

static bool fail(struct buf *error, const char *action, const char *path, const char *cause) {
    buf_printf(error, "cannot %s %s: %s", action, path, cause);
    return false;
}

static void write_bytes(FILE *page, struct slice bytes) {
    if (bytes.size)
        fwrite(bytes.data, 1, bytes.size, page);
}

/* With no "<" left, nothing in the JSON can end its script element or open a comment. */
static void write_data(FILE *page, struct slice text) {
    while (text.size && memchr(text.data, '<', text.size)) {
        write_bytes(page, slice_take_until(&text, '<'));
        fputs("\\u003c", page);
    }
    write_bytes(page, text);
}

/* The Content-Security-Policy lets only the script and style with these hashes run. */
static void write_hash(FILE *page, struct slice asset) {
    unsigned char digest[SHA256_SIZE];
    unsigned char base64[2 * SHA256_SIZE];
    hash_sha256(asset, digest);
    EVP_EncodeBlock(base64, digest, sizeof digest);
    fprintf(page, "sha256-%s", (const char *)base64);
}

static bool write_row(struct rendering *r, struct slice line) {
    struct arena arena = {0};
    struct buf row = {0};
    const json *result = json_parse_within(&arena, line, SIZE_MAX, NULL);
    int64_t version = json_int(json_get(result, "version"), 0);
    if (version > RESULTS_VERSION) {
        buf_printf(r->error, "%s has results of format version %lld; this program reads version %d",
                   r->results_path, (long long)version, RESULTS_VERSION);
    } else if (tally_add(r->tally, result)) {
        row_write(result, r->rows_size, &row);
        write_data(r->page, buf_slice(&row));
        r->rows_size += row.size;
    } else if (slice_trim(line).size) {
        r->damaged++;
    }
    buf_free(&row);
    arena_free(&arena);
    return version <= RESULTS_VERSION;
}

static bool write_rows(struct rendering *r) {
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (ssize_t size; ok && (size = getline(&line, &capacity, r->results)) > 0;)
        ok = write_row(r, (struct slice){line, (size_t)size});
    if (ok && !feof(r->results))
        ok = fail(r->error, "read", r->results_path, strerror(errno));
    if (ok && r->damaged && !r->rows_size)
        ok = fail(r->error, "read", r->results_path,
                  "no line of it is a result of compare in UTF-8");
    alloc_free(line);
    return ok;
}

static void write_summary(const struct rendering *r) {
    struct buf summary = {0};
    json_open_object(&summary, NULL);
    summary_put(r->tally, &summary, "tally");
    json_put_int(&summary, "damaged", (int64_t)r->damaged);
    json_put_text(&summary, "version", C2R_VERSION);
    json_close_object(&summary);
    write_data(r->page, buf_slice(&summary));
    buf_free(&summary);
}

/* Fills each @name@ of the template. The summary comes after the rows, which are read once. */
static bool write_page(struct rendering *r) {
    for (struct slice rest = page_html; rest.size;) {
        write_bytes(r->page, slice_take_until(&rest, '@'));
        struct slice name = slice_take_until(&rest, '@');
        if (slice_is(name, "css") || slice_is(name, "js"))
            write_bytes(r->page, slice_is(name, "css") ? page_css : page_js);
        else if (slice_take_suffix(&name, "-hash"))
            write_hash(r->page, slice_is(name, "css") ? page_css : page_js);
        else if (slice_is(name, "summary"))
            write_summary(r);
        else if (slice_is(name, "rows") && !write_rows(r))
            return false;
    }
    return true;
}

/* Why the page must not take the place of what is at `path`, or NULL. */
static const char *obstacle(const char *path, FILE *results) {
    struct stat target;
    struct stat source;
    if (stat(path, &target) != 0 || fstat(fileno(results), &source) != 0)
        return NULL;
    if (target.st_dev == source.st_dev && target.st_ino == source.st_ino)
        return "that is the results file";
    return S_ISREG(target.st_mode) ? NULL : "it is not a regular file";
}

static bool replace_page(struct rendering *r, const char *path, char *draft) {
    const char *cause = obstacle(path, r->results);
    int fd = cause ? -1 : mkstemp(draft); /* with mode 0600 */
    if (fd < 0)
        return fail(r->error, "write", path, cause ? cause : strerror(errno));
    r->page = alloc_checked(fdopen(fd, "w"));
    bool ok = write_page(r);
    bool written = !ferror(r->page);
    written &= fclose(r->page) == 0;
    if (ok && (!written || rename(draft, path) != 0))
        ok = fail(r->error, "write", path, strerror(errno));
    if (!ok)
        unlink(draft);
    return ok;
}

static bool has_pending_replies(const char *results_path) {
    const char *slash = strrchr(results_path, '/');
    struct buf path = {0};
    struct stat pending;
    buf_printf(&path, "%.*s" PENDING_NAME, slash ? (int)(slash + 1 - results_path) : 0,
               results_path);
    bool found = stat(buf_text(&path), &pending) == 0 && pending.st_size > 0;
    buf_free(&path);
    return found;
}

bool report_render(const char *results_path, const char *html_path, struct buf *error) {
    struct rendering r = {results_path, fopen(results_path, "re"), .error = error};
    if (!r.results)
        return fail(error, "read", results_path, strerror(errno));
    r.tally = tally_new();
    r.tally->unfinished = has_pending_replies(results_path);
    struct buf draft = {0};
    buf_printf(&draft, "%s.XXXXXX", html_path);
    bool ok = replace_page(&r, html_path, (char *)buf_text(&draft));
    buf_free(&draft);
    tally_free(r.tally);
    fclose(r.results);
    return ok;
}
