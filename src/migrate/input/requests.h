/* Files of Chat requests, read one request at a time, so that memory does not grow with the file.
 *
 * A file holds JSON objects, one a line or pretty-printed, bare or in an array. Each is a request,
 * a line of an OpenAI Batch file, or a record with the request under "request", such as a capture:
 * {"capture":2,"time":UNIX,"request":{…}}. Given a model, an object may also be an example from a
 * fine-tuning or eval file. The file may be compressed with gzip. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

enum { CAPTURE_VERSION = 2 }; /* the current format; earlier ones are read too */

/* One entry of the file. Its pointers are valid until the next request_file_next(). */
struct request_item {
    size_t line;         /* the line on which the entry begins, from 1; entries may share a line */
    size_t number;       /* its place in the file, from 1, bad items included */
    const char *problem; /* NULL, or why this entry is not a request; may quote the file */
    struct slice text;   /* the request alone, as written: perhaps on several lines */
    const json *value;   /* an object that has "messages" */
    const json *capture; /* the capture's whole line, which may hold the reply; else NULL */
    const json *answer;  /* the expected answer: an "ideal", an example's final message, or NULL */
    const json *unknown_text; /* from unknown_text_member() in log_record.h; may be NULL */
    struct slice id;          /* a Batch line's custom_id, decoded; else empty */
    bool is_example; /* the entry named no model, and the request was built from it (example.h) */
    /* The names of an example's members that are not sent, each NUL-terminated. */
    struct slice labels;
    bool is_read_error; /* the file could not be read, so earlier items may be wrong too */
};

struct request_file;

/* "-" is standard input. `model` is for entries that name none; it is borrowed, and if it is NULL
 * such entries are errors. Returns NULL, with a message that names the path in `why`, if the file
 * cannot be read or is not UTF-8 text. */
struct request_file *request_file_open(const char *path, const char *model, struct buf *why);

/* Returns false at the end. An entry of over 128 MB, a bad line and a read error each give an item
 * with a `problem`. Only a read error ends the file. */
bool request_file_next(struct request_file *file, struct request_item *item);

void request_file_close(struct request_file *file);
