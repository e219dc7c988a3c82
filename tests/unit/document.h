/* Keeps a part of a page under docs/ equal to what the code generates. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "unit/test.h"

/* The part stands between <!-- NAME --> and <!-- /NAME -->. With UPDATE_DOCS set, it is rewritten.
 */
static inline void assert_documented(const char *path, const char *name, struct slice generated) {
    struct buf page = {0};
    struct buf wanted = {0};
    assert_true(file_read(path, SIZE_MAX, &page));
    buf_printf(&wanted, "<!-- %s -->\n", name);
    const char *opening = strstr(buf_text(&page), buf_text(&wanted));
    const char *closing = strstr(opening ? opening : "", "<!-- /");
    assert_non_null(closing);
    buf_set(&wanted, (struct slice){page.data, (size_t)(opening - page.data)});
    buf_printf(&wanted, "<!-- %s -->\n%.*s%s", name, SLICE_ARGS(generated), closing);
    if (getenv("UPDATE_DOCS")) {
        FILE *file = fopen(path, "w");
        assert_true(file && fputs(buf_text(&wanted), file) >= 0 && fclose(file) == 0);
    } else if (!slice_equal(buf_slice(&page), buf_slice(&wanted))) {
        fail_msg("%s is out of date; run this test with UPDATE_DOCS=1", path);
    }
    buf_free(&page);
    buf_free(&wanted);
}
