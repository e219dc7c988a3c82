#include "migrate/compare/capture_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { READER_WAIT_MS = 1000 };

/* If the file's last line lacks its newline, adds one, so that the next record starts a line. */
static bool open_lines(struct line_file *lines, const char *path, struct buf *why) {
    char last = '\n';
    return line_file_open(lines, path, why) &&
           (!lines->size ||
            (pread(lines->fd, &last, 1, (off_t)lines->size - 1) == 1 && last == '\n') ||
            line_file_append(lines, S("\n"), why));
}

bool capture_file_open(struct capture_file *file, const char *path, struct buf *why) {
    bool is_output = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    struct stat status;
    file->is_pipe = is_output || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    if (!file->is_pipe)
        return open_lines(&file->lines, path, why);
    /* With O_RDWR this process is a reader too, so a named pipe survives its other readers
     * leaving. */
    int fd = is_output ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return explain(why, "cannot open %s: %s", path, strerror(errno));
    file->lines = (struct line_file){
        .path = slice_dup(slice_of(is_output ? "standard output" : path)), .fd = fd};
    return true;
}

/* Writes at most PIPE_BUF bytes at a time, which a writable pipe accepts without blocking. So a
 * reader that has stopped cannot hold up the shutdown. */
static bool write_to_pipe(struct capture_file *file, struct slice line, struct buf *why) {
    struct pollfd writable = {.fd = file->lines.fd, .events = POLLOUT};
    while (line.size && !file->has_no_reader) {
        bool is_last_wait = file->is_closing;
        if (poll(&writable, 1, READER_WAIT_MS) <= 0) {
            file->has_no_reader = is_last_wait;
            continue;
        }
        struct slice piece = slice_head(line, PIPE_BUF);
        if (!file_write_all(file->lines.fd, piece))
            return explain(why, "cannot write %s: %s", file->lines.path, strerror(errno));
        file->lines.size += piece.size;
        line = slice_skip(line, piece.size);
    }
    return !line.size || explain(why, "nothing reads %s", file->lines.path);
}

bool capture_file_append(struct capture_file *file, struct slice line, struct buf *why) {
    return file->is_pipe ? write_to_pipe(file, line, why)
                         : line_file_append(&file->lines, line, why);
}

bool capture_file_follow_rotation(struct capture_file *file) {
    if (file->is_pipe)
        return false;
    struct stat named;
    struct stat held;
    if (stat(file->lines.path, &named) == 0 && fstat(file->lines.fd, &held) == 0 &&
        named.st_dev == held.st_dev && named.st_ino == held.st_ino) {
        bool has_shrunk = (uint64_t)held.st_size < file->lines.size;
        file->lines.size = (uint64_t)held.st_size;
        return has_shrunk;
    }
    struct line_file fresh = {0};
    struct buf why = {0};
    bool is_open = open_lines(&fresh, file->lines.path, &why);
    line_file_close(is_open ? &file->lines : &fresh); /* on failure, keep using the old file */
    if (is_open)
        file->lines = fresh;
    buf_free(&why);
    return is_open;
}

void capture_file_close(struct capture_file *file) {
    line_file_close(&file->lines);
}
