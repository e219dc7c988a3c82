#include "migrate/compare/line_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { OWNER_ONLY = S_IRUSR | S_IWUSR };

static bool fail(const char *verb, const char *path, struct buf *error) {
    buf_printf(error, "cannot %s %s: %s", verb, path, strerror(errno));
    return false;
}

static bool claim(struct line_file *file, struct buf *error) {
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return fail("open", file->path, error);
    if (!S_ISREG(status.st_mode)) {
        buf_printf(error, "%s is not a regular file", file->path);
        return false;
    }
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail("lock", file->path, error);
        buf_printf(error, "%s is in use by another run", file->path);
        return false;
    }
    file->size = (uint64_t)lseek(file->fd, 0, SEEK_END);
    return fchmod(file->fd, OWNER_ONLY) == 0 || fail("protect", file->path, error);
}

bool line_file_open(struct line_file *file, const char *path, struct buf *error) {
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, OWNER_ONLY);
    if (fd < 0)
        return fail("open", path, error);
    *file = (struct line_file){.path = slice_dup(slice_of(path)), .fd = fd};
    if (claim(file, error))
        return true;
    line_file_close(file);
    return false;
}

/* A crash leaves the start of a line, or after a power cut, zeros. */
static bool is_torn(struct slice line) {
    struct slice opening = S("{\"version\":");
    return !slice_ends_with(line, "\n") &&
           (!line.data[0] ||
            slice_equal(slice_head(line, opening.size), slice_head(opening, line.size)));
}

bool line_file_read(struct line_file *file, line_reader *read, void *context, struct buf *error) {
    FILE *in = fopen(file->path, "re");
    if (!in)
        return fail("read", file->path, error);
    char *text = NULL;
    size_t capacity = 0;
    size_t number = 0;
    bool ok = true;
    for (ssize_t size; ok && (size = getline(&text, &capacity, in)) > 0;) {
        struct slice line = {text, (size_t)size};
        if (is_torn(line)) {
            file->size -= line.size;
            ok = ftruncate(file->fd, (off_t)file->size) == 0 || fail("mend", file->path, error);
            break;
        }
        struct arena arena = {0};
        ok = read(context, ++number, json_parse_within(&arena, line, SIZE_MAX, NULL), error);
        arena_free(&arena);
    }
    if (ferror(in))
        ok = fail("read", file->path, error);
    alloc_free(text);
    fclose(in);
    return ok;
}

bool line_file_append(struct line_file *file, struct slice line, struct buf *error) {
    if (file_write_all(file->fd, line)) {
        file->size += line.size;
        return true;
    }
    fail("write", file->path, error);
    if (ftruncate(file->fd, (off_t)file->size) != 0)
        buf_add_text(error, ", and part of a line is left in it");
    return false;
}

struct filter {
    bool (*keep)(void *context, const json *line);
    void *context;
    struct line_file copy;
};

static bool copy_line(void *context, size_t number, const json *line, struct buf *error) {
    struct filter *filter = context;
    (void)number;
    return !line || !filter->keep(filter->context, line) ||
           (line_file_append(&filter->copy, json_raw(line), error) &&
            line_file_append(&filter->copy, S("\n"), error));
}

bool line_file_filter(struct line_file *file, bool (*keep)(void *context, const json *line),
                      void *context, struct buf *error) {
    struct filter filter = {.keep = keep, .context = context};
    struct buf path = {0};
    buf_printf(&path, "%s.new", file->path);
    unlink(buf_text(&path));
    bool ok = line_file_open(&filter.copy, buf_text(&path), error) &&
              line_file_read(file, copy_line, &filter, error) &&
              ((fsync(filter.copy.fd) == 0 && rename(buf_text(&path), file->path) == 0) ||
               fail("replace", file->path, error));
    if (ok) {
        int replaced = file->fd;
        file->fd = filter.copy.fd;
        file->size = filter.copy.size;
        filter.copy.fd = replaced;
    } else {
        unlink(buf_text(&path));
    }
    line_file_close(&filter.copy);
    buf_free(&path);
    return ok;
}

void line_file_close(struct line_file *file) {
    if (file->path)
        close(file->fd);
    alloc_free(file->path);
    *file = (struct line_file){0};
}
