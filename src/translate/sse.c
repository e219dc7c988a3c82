#include "translate/sse.h"

#include "base/utf8.h"

enum { SEARCH_WINDOW = 4096 };

enum body_form body_form_of(struct slice *start) {
    /* A byte-order mark is skipped byte by byte, since it may be split between reads. */
    for (; start->size; *start = slice_skip(*start, 1))
        if (!start->data[0] || !strchr(" \t\r\n" UTF8_BOM, start->data[0]))
            return start->data[0] == '{' ? BODY_OBJECT : BODY_EVENTS;
    return BODY_UNDECIDED;
}

/* Searching a window at a time avoids quadratic time on a stream whose lines end in CR alone. */
size_t sse_find_line_end(struct slice input) {
    for (size_t at = 0; at < input.size; at += SEARCH_WINDOW) {
        struct slice window = slice_head(slice_skip(input, at), SEARCH_WINDOW);
        const char *lf = memchr(window.data, '\n', window.size);
        const char *cr = memchr(window.data, '\r', lf ? (size_t)(lf - window.data) : window.size);
        if (cr || lf)
            return (size_t)((cr ? cr : lf) - input.data);
    }
    return input.size;
}

static bool take_line(struct sse_reader *reader, struct slice *input, struct slice *line) {
    if (reader->after_cr && input->size) {
        slice_take_prefix(input, "\n");
        reader->after_cr = false;
    }
    *line = slice_head(*input, sse_find_line_end(*input));
    bool whole = line->size < input->size;
    if (whole)
        reader->after_cr = input->data[line->size] == '\r';
    *input = slice_skip(*input, line->size + 1);
    if (!whole || reader->line.size) {
        buf_add(&reader->line, *line);
        *line = buf_slice(&reader->line);
    }
    if (whole && !reader->past_first_line) {
        *line = utf8_skip_bom(*line);
        reader->past_first_line = true;
    }
    return whole;
}

static bool dispatch(struct sse_reader *reader, struct slice data, struct sse_event *event) {
    *event = (struct sse_event){buf_slice(&reader->name), data};
    reader->dispatched = true;
    return true;
}

bool sse_read(struct sse_reader *reader, struct slice *input, struct sse_event *event) {
    if (reader->dispatched) {
        buf_free(&reader->line);
        buf_free(&reader->name);
        buf_free(&reader->data);
        reader->has_data = reader->dispatched = false;
    }
    for (struct slice line; take_line(reader, input, &line); buf_clear(&reader->line)) {
        if (line.size == 0 && reader->has_data)
            return dispatch(reader, buf_slice(&reader->data), event);
        bool blank = line.size == 0;
        struct slice field = slice_take_until(&line, ':');
        slice_take_prefix(&line, " ");
        if (blank || slice_is(field, "event")) {
            buf_set(&reader->name, line);
        } else if (slice_is(field, "data")) {
            /* The usual event, one data line followed by a blank line, is returned without a
             * copy. */
            if (!reader->has_data && !reader->after_cr && slice_take_prefix(input, "\n"))
                return dispatch(reader, line, event);
            if (reader->has_data)
                buf_add_char(&reader->data, '\n');
            buf_add(&reader->data, line);
            reader->has_data = true;
        }
    }
    return false;
}

size_t sse_pending(const struct sse_reader *reader) {
    return reader->dispatched ? 0 : reader->line.size + reader->name.size + reader->data.size;
}

void sse_reader_free(struct sse_reader *reader) {
    buf_free(&reader->line);
    buf_free(&reader->name);
    buf_free(&reader->data);
}
