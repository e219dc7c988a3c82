#include "migrate/compare/line_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { OWNER_ONLY = S_IRUSR | S_IWUSR };

static bool fail(const char *verb, const char *path, struct buf *why) {
    return explain(why, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool lock(struct line_file *file, struct buf *why) {
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return fail("open", file->path, why);
    if (!S_ISREG(status.st_mode))
        return explain(why, "%s is not a regular file", file->path);
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? explain(why, "%s is in use by another run", file->path)
                                    : fail("lock", file->path, why);
    file->size = (uint64_t)lseek(file->fd, 0, SEEK_END);
    return fchmod(file->fd, OWNER_ONLY) == 0 || fail("protect", file->path, why);
}

bool line_file_open(struct line_file *file, const char *path, struct buf *why) {
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, OWNER_ONLY);
    if (fd < 0)
        return fail("open", path, why);
    *file = (struct line_file){.path = slice_dup(slice_of(path)), .fd = fd};
    return lock(file, why);
}

bool line_file_draft(struct line_file *file, const char *path, struct buf *why) {
    struct buf draft_path = {0};
    buf_printf(&draft_path, "%s.XXXXXX", path);
    int fd = mkostemp((char *)buf_text(&draft_path), O_APPEND | O_CLOEXEC); /* with mode 0600 */
    if (fd < 0) {
        fail("write", path, why);
        buf_free(&draft_path);
        return false;
    }
    *file = (struct line_file){slice_dup(slice_of(path)), draft_path.data, .fd = fd};
    flock(fd, LOCK_EX | LOCK_NB); /* cannot be contended yet; the lock matters after the rename */
    return true;
}

bool line_file_commit(struct line_file *file, struct buf *why) {
    if (fsync(file->fd) != 0 || rename(file->draft_path, file->path) != 0)
        return fail("write", file->path, why);
    alloc_free(file->draft_path);
    file->draft_path = NULL;
    return true;
}

bool line_file_append(struct line_file *file, struct slice text, struct buf *why) {
    if (file_write_all(file->fd, text)) {
        file->size += text.size;
        return true;
    }
    fail("write", file->path, why);
    if (ftruncate(file->fd, (off_t)file->size) != 0)
        buf_add_text(why, ", and part of a line is left in it");
    return false;
}

bool line_file_replace(const char *path, struct slice text, struct buf *why) {
    struct line_file draft = {0};
    bool ok = line_file_draft(&draft, path, why) && line_file_append(&draft, text, why) &&
              line_file_commit(&draft, why);
    line_file_close(&draft);
    return ok;
}

void line_file_close(struct line_file *file) {
    if (file->path)
        close(file->fd);
    if (file->draft_path)
        unlink(file->draft_path);
    alloc_free(file->path);
    alloc_free(file->draft_path);
    *file = (struct line_file){0};
}

/* Whether the line was cut short. A crash leaves the start of one of our lines with no newline, and
 * a power cut may leave zeros. */
static bool is_cut_short(struct slice line) {
    struct slice opening = S("{\"version\":");
    return !slice_ends_with(line, "\n") &&
           (!line.data[0] ||
            slice_equal(slice_head(line, opening.size), slice_head(opening, line.size)));
}

bool jsonl_next(struct jsonl_reader *reader) {
    arena_free(&reader->arena);
    if (!reader->stream)
        reader->stream = fopen(reader->path, "re");
    ssize_t size =
        reader->stream ? getline(&reader->buffer, &reader->capacity, reader->stream) : -1;
    if (size < 0) {
        reader->error = reader->stream && feof(reader->stream) ? 0 : errno;
        return false;
    }
    reader->text = (struct slice){reader->buffer, (size_t)size};
    if (reader->repair && is_cut_short(reader->text)) {
        reader->repair->size -= reader->text.size;
        reader->error = ftruncate(reader->repair->fd, (off_t)reader->repair->size) == 0 ? 0 : errno;
        return false;
    }
    reader->number++;
    reader->value = json_parse_within(&reader->arena, reader->text, SIZE_MAX, NULL);
    return true;
}

bool jsonl_close(struct jsonl_reader *reader, struct buf *why) {
    if (reader->stream)
        fclose(reader->stream);
    alloc_free(reader->buffer);
    arena_free(&reader->arena);
    errno = reader->error;
    return !errno || fail("read", reader->path, why);
}
