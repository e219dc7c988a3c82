/* What every fuzz target includes. It defines fuzz(), which libFuzzer calls with each input. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "unit/random.h"
#include "json/write.h"

#define REQUIRE(property) require(property, #property)

static void fuzz(struct slice input, struct arena *arena);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    fuzz((struct slice){(const char *)data, size}, &arena);
    arena_free(&arena);
    return 0;
}

static inline void require(bool holds, const char *property) {
    if (!holds) {
        fprintf(stderr, "broken property: %s\n", property);
        abort();
    }
}

/* Frees the buffer, and returns its contents as a copy in the arena. */
static inline struct slice keep(struct arena *arena, struct buf *buf) {
    struct slice copy = arena_copy(arena, buf_slice(buf));
    buf_free(buf);
    return copy;
}

static inline bool is_utf8(struct slice text) {
    while (utf8_char_size(text))
        text = slice_skip(text, utf8_char_size(text));
    return text.size == 0;
}

/* Output may be nested a few levels deeper than its input, and so past what can be checked. */
static inline bool is_json(struct arena *arena, struct slice text) {
    struct json_error error;
    return is_utf8(text) && (json_parse(arena, text, &error) || strstr(error.cause, "too deep"));
}

/* The path of a file in memory that holds `content` until the next call. */
static inline char *as_file(struct slice content) {
    static int fd;
    static char path[32];
    if (!fd) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && file_write_all(fd, content));
    return path;
}
