#include "unit/config_fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static struct config *loaded;
static struct buf why;
static struct buf scratch;
static int home;

int enter_scratch(void **state) {
    (void)state;
    while (*environ) {
        struct slice variable = slice_of(*environ);
        char *name = slice_dup(slice_take_until(&variable, '='));
        unsetenv(name);
        free(name);
    }
    setenv("C2R_UPSTREAM", "http://127.0.0.1:9000/v1", true);
    home = open(".", O_DIRECTORY);
    buf_set(&scratch, S("/tmp/c2r-config-XXXXXX"));
    return chdir(alloc_checked(mkdtemp((char *)buf_text(&scratch))));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int leave_scratch(void **state) {
    (void)state;
    config_release(loaded);
    loaded = NULL;
    return fchdir(home) | close(home) | nftw(scratch.data, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, struct slice bytes) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = slice_dup((struct slice){path, (size_t)(slash - path)});
        mkdir(folder, 0700);
        free(folder);
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(file_write_all(fd, bytes));
    close(fd);
}

void write_text(const char *path, const char *text) {
    write_bytes(path, slice_of(text));
}

static void try_to_load(const char **words) {
    int count = 0;
    while (words[count])
        count++;
    config_release(loaded);
    buf_clear(&why);
    loaded = config_load(&serve_syntax, count, (char **)words, NULL, NULL, &why);
}

const struct config *load(const char **words) {
    try_to_load(words);
    assert_string_equal(buf_text(&why), "");
    return alloc_checked(loaded);
}

const char *load_error(const char **words) {
    try_to_load(words);
    assert_null(loaded);
    return buf_text(&why);
}

const struct config *load_file(const char *ini) {
    write_text("c2r.ini", ini);
    return load(WORDS("--config", "c2r.ini"));
}

const char *file_error(const char *ini) {
    write_text("c2r.ini", ini);
    return load_error(WORDS("--config", "c2r.ini"));
}

void assert_mentions(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" does not mention \"%s\"", text, part);
}
