/* This uses inflate() and not gzread(), because gzread() treats a damaged header in a later gzip
 * member as the end of the file, and reports success. */
#include "migrate/input/source.h"

#include <errno.h>
#include <stdio.h>
#include <zlib.h>

#include "base/alloc.h"

enum { INPUT_SIZE = 64 * 1024, GZIP_FIRST_BYTE = 0x1f, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct source {
    FILE *file;
    const char *problem;
    bool is_gzip;
    bool in_member; /* a gzip member has begun and not ended */
    z_stream zlib;
    unsigned char input[INPUT_SIZE];
};

struct source *source_open(const char *path) {
    struct source *source = NEW(struct source);
    source->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (source->file)
        source->is_gzip = ungetc(getc(source->file), source->file) == GZIP_FIRST_BYTE;
    if (!source->file || ferror(source->file))
        source->problem = strerror(errno);
    if (source->is_gzip && inflateInit2(&source->zlib, GZIP_WINDOW_BITS) != Z_OK)
        source->problem = strerror(ENOMEM);
    return source;
}

static size_t read_raw(struct source *source, void *out, size_t size) {
    size_t got = fread(out, 1, size, source->file);
    if (ferror(source->file))
        source->problem = strerror(errno);
    return got;
}

static size_t read_gzip(struct source *source, char *out, size_t size) {
    z_stream *zlib = &source->zlib;
    zlib->next_out = (Bytef *)out;
    zlib->avail_out = (uInt)size;
    while (zlib->avail_out == size && !source->problem) {
        if (!zlib->avail_in) {
            zlib->next_in = source->input;
            zlib->avail_in = (uInt)read_raw(source, source->input, sizeof source->input);
        }
        if (source->problem || (!zlib->avail_in && !source->in_member))
            break;
        int status = inflate(zlib, Z_NO_FLUSH);
        source->in_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status != Z_OK)
            source->problem =
                status == Z_BUF_ERROR ? "its gzip data is cut short" : "its gzip data is damaged";
    }
    return size - zlib->avail_out;
}

size_t source_read(struct source *source, char *out, size_t size) {
    if (source->problem)
        return 0;
    return source->is_gzip ? read_gzip(source, out, size) : read_raw(source, out, size);
}

const char *source_problem(const struct source *source) {
    return source->problem;
}

void source_close(struct source *source) {
    if (source->is_gzip)
        inflateEnd(&source->zlib);
    if (source->file && source->file != stdin)
        fclose(source->file);
    alloc_free(source);
}
