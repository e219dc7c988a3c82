#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024 };

static bool read_all(int fd, size_t limit, struct buf *out) {
    for (size_t total = 0; total <= limit;) {
        ssize_t got = read(fd, buf_reserve(out, READ_SIZE), READ_SIZE);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        out->size += (size_t)got;
        total += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

bool file_read(const char *path, size_t limit, struct buf *out) {
    if (strcmp(path, "-") == 0)
        return read_all(STDIN_FILENO, limit, out);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = read_all(fd, limit, out);
    int cause = errno;
    close(fd);
    errno = cause;
    return ok;
}

bool file_write_all(int fd, struct slice bytes) {
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = slice_skip(bytes, (size_t)written);
    }
    return true;
}
