/* Files of Chat requests, read one request at a time, so that memory does not grow with the file.
 *
 * A file holds JSON objects, one a line or pretty-printed, bare or in an array. Each is a request,
 * a line of an OpenAI Batch file, or a record with the request under "request", such as a capture:
 * {"capture":1,"time":UNIX,"request":{…}}. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

enum { CAPTURE_VERSION = 1 };

/* All that it points to is valid until the next call on its file. */
struct request_item {
    size_t line;         /* where it begins, from 1; the elements of an array may share one */
    size_t number;       /* its place in the file, from 1, bad items included */
    const char *problem; /* NULL, or why this is no request; it may quote the file */
    struct slice text;   /* the request alone, as written: perhaps on several lines */
    const json *value;   /* an object that has "messages" */
    struct slice id;     /* a Batch line's custom_id, decoded; else empty */
};

struct request_file;

/* "-" is standard input. Returns NULL, with a message that names the path in `error`, if the file
 * cannot be read or is not UTF-8 text. */
struct request_file *request_file_open(const char *path, struct buf *error);

/* Returns false at the end. An item of over VALUE_MOST_BYTES (128 MB), a bad line and a failure to
 * read are items with a `problem`; after the first two, reading goes on. */
bool request_file_next(struct request_file *file, struct request_item *item);

void request_file_close(struct request_file *file);
