/* Any bytes, at any slicing, give the events that a plain reading of the standard gives. */
#include "fuzz/fuzz.h"
#include "translate/sse.h"

static void note(struct buf *seen, struct slice name, struct slice data) {
    buf_printf(seen, "%zu,%zu:", name.size, data.size);
    buf_add(seen, name);
    buf_add(seen, data);
}

static struct slice read_plainly(struct slice input, struct arena *arena) {
    struct buf seen = {0};
    struct buf data = {0};
    struct slice name = {0};
    slice_take_prefix(&input, UTF8_BOM);
    for (size_t size = 0; size < input.size;) {
        if (input.data[size] != '\r' && input.data[size] != '\n') {
            size++;
            continue;
        }
        struct slice line = slice_head(input, size);
        input = slice_skip(input, size + 1 + slice_starts_with(slice_skip(input, size), "\r\n"));
        if (size == 0) {
            if (data.size)
                note(&seen, name, slice_head(buf_slice(&data), data.size - 1));
            name.size = data.size = 0;
        }
        struct slice field = slice_take_until(&line, ':');
        slice_take_prefix(&line, " ");
        if (slice_is(field, "event"))
            name = line;
        if (slice_is(field, "data")) {
            buf_add(&data, line);
            buf_add_char(&data, '\n');
        }
        size = 0;
    }
    buf_free(&data);
    return keep(arena, &seen);
}

static struct slice read_in_pieces(struct slice rest, size_t most, struct arena *arena) {
    struct sse_reader reader = {0};
    struct buf seen = {0};
    for (uint64_t seed = rest.size; rest.size;) {
        struct buf piece = random_take(&seed, &rest, most);
        struct slice input = buf_slice(&piece);
        for (struct sse_event event; sse_read(&reader, &input, &event);)
            note(&seen, event.name, event.data);
        buf_free(&piece);
    }
    sse_reader_free(&reader);
    return keep(arena, &seen);
}

static void fuzz(struct slice input, struct arena *arena) {
    struct slice expected = read_plainly(input, arena);
    for (size_t most = 1; most < 1000000; most *= 30)
        REQUIRE(slice_equal(read_in_pieces(input, most, arena), expected));
}
