/* The transport's functions may be called from libcurl's callbacks, where libcurl itself must not
 * be called. So each function only records what was asked, and a deferred task makes the libcurl
 * call. */
#include "upstream/transfer.h"

#include <assert.h>

#include "base/clock.h"
#include "upstream/endpoint.h"
#include "upstream/handle.h"

enum {
    INLINE_BODY = 12 * 1024, /* a body up to this size is sent in one write with the headers */
    SMALL_BUFFER = 16 * 1024,
    LARGE_BUFFER = 512 * 1024,
    LARGE_BODY = 1024 * 1024,
    MAX_HEADER_BYTES = 64 * 1024,
    MAX_DISCARDED_BYTES = 1024 * 1024,
    MAX_SPARE_HANDLES = 256,
};

static const int64_t ABANDONED_WAIT = 2 * SECOND;

enum transfer_state {
    WAITING, /* the deferred task will hand it to libcurl */
    RUNNING,
    ABANDONED, /* the rest of the reply is being read and discarded */
    CANCELLED, /* the deferred task will destroy it */
};

/* The state of a body that comes through transfer_upload(). */
enum upload_state {
    UPLOAD_COMPLETE, /* no more will come, or there is no such body */
    UPLOAD_OPEN,
    UPLOAD_STARVED, /* libcurl has sent all queued bytes, and is paused until more come */
};

struct transfer {
    struct pool *pool;
    struct loop *loop;
    struct link link;
    struct connections *connections;
    struct job job;
    const struct transfer_events *events;
    void *context;
    enum transfer_state state;
    struct task task;
    struct timer idle_timer;
    int64_t last_activity;
    int64_t paused_at;
    int64_t time_paused;
    /* A copy of the origin's safe_idle_age, taken when this transfer began. If a server crash
     * breaks many transfers, they all report this same age, so the origin's age is lowered only
     * once. */
    int64_t safe_idle_age;

    struct curl_slist *header_lines; /* the list and its strings, in one allocation */
    bool is_idempotent;
    unsigned send_attempts;
    const struct rope *body;
    struct rope_cursor cursor;
    size_t body_left;
    struct buf queued; /* an inline body, or the bytes from transfer_upload() */
    size_t queued_sent;
    struct claim upload_buffer;
    enum upload_state upload;

    struct headers headers;
    bool head_done;
    bool keeps_encoding;
    bool decodes;         /* the reply is compressed, and libcurl decodes it */
    struct claim decoded; /* the bytes that libcurl has decoded during this pause */
    size_t decoded_size;
    size_t discarded; /* bytes, since the transfer was abandoned */
    bool is_over_budget;
    bool paused;
    bool curl_paused;
    bool is_refused_by_proxy;
    const char *abort_reason; /* why a callback of ours aborted the transfer */
    char curl_message[CURL_ERROR_SIZE];
};

/* The only place where the state changes. */
static void set_state(struct transfer *t, enum transfer_state state) {
    assert(t->state == WAITING ? state != ABANDONED : t->state == RUNNING && state > RUNNING);
    t->state = state;
}

/* Reuses the handle only after a success. A failure may leave state, such as a pending rewind. */
static void destroy(struct transfer *t, bool succeeded) {
    job_remove(&t->job);
    connections_note_use(t->connections);
    curl_easy_setopt(t->job.handle, CURLOPT_ERRORBUFFER, NULL);
    if (succeeded && t->pool->spare_handles.count < MAX_SPARE_HANDLES)
        VEC_PUSH(&t->pool->spare_handles, t->job.handle);
    else
        curl_easy_cleanup(t->job.handle);
    list_remove(&t->link);
    task_cancel(&t->task);
    timer_cancel(t->loop, &t->idle_timer);
    headers_free(&t->headers);
    buf_free(&t->queued);
    claim_set(&t->upload_buffer, 0);
    claim_set(&t->decoded, 0);
    alloc_free(t->header_lines);
    alloc_free(t);
}

static void finish(struct transfer *t, struct api_error *failure) {
    const struct transfer_events *events = t->state == RUNNING ? t->events : NULL;
    void *context = t->context;
    destroy(t, !failure->status);
    if (events)
        events->end(context, failure->status ? failure : NULL);
    api_error_free(failure);
}

/* Fills `failure` unless the reply is whole. */
static void describe_failure(const struct transfer *t, CURLcode result, struct api_error *failure) {
    const char *cause = t->abort_reason    ? t->abort_reason
                        : *t->curl_message ? t->curl_message
                                           : curl_easy_strerror(result);
    const char *peer = t->pool->options.peer ? t->pool->options.peer : "upstream";
    long os_error = 0; /* libcurl's message does not say why a connection failed */
    if (result == CURLE_COULDNT_CONNECT)
        curl_easy_getinfo(t->job.handle, CURLINFO_OS_ERRNO, &os_error);
    if (t->is_over_budget)
        over_budget_error(failure, &t->decoded, t->decoded_size);
    else if (result != CURLE_OK && (t->send_attempts == 0 || t->is_refused_by_proxy))
        api_error_set(failure, 502, "upstream_unreachable", "Could not reach the %s: %s%s%s.", peer,
                      cause, os_error ? ": " : "", os_error ? strerror((int)os_error) : "");
    else if (result != CURLE_OK || !t->head_done)
        api_error_set(failure, 502, "upstream_interrupted", "The %s gave no whole reply: %s.", peer,
                      result == CURLE_OK ? "it ended inside its headers" : cause);
}

static void restart_body(struct transfer *t) {
    t->cursor = (struct rope_cursor){0};
    t->body_left = t->body ? rope_size(t->body) : 0;
}

/* libcurl gives up after five dead connections in a row, even if it wrote no byte to any of them.
 * In that case, this restarts the transfer once on a live connection. */
static bool start_again(struct transfer *t) {
    long written = 0;
    long connects = 0;
    curl_easy_getinfo(t->job.handle, CURLINFO_REQUEST_SIZE, &written);
    curl_easy_getinfo(t->job.handle, CURLINFO_NUM_CONNECTS, &connects);
    if (written || connects || t->state != RUNNING || t->job.needs_live_connection)
        return false;
    job_remove(&t->job);
    t->job.needs_live_connection = true;
    t->send_attempts = 0;
    restart_body(t);
    return connections_start(t->connections, &t->job);
}

static void transfer_completed(void *context, CURLcode result) {
    struct transfer *t = context;
    if (result == CURLE_SEND_ERROR && start_again(t))
        return;
    struct api_error failure = {0};
    describe_failure(t, result, &failure);
    finish(t, &failure);
}

static void check_idle(void *context) {
    struct transfer *t = context;
    int64_t limit = t->pool->options.idle_timeout;
    int64_t now = loop_now(t->loop);
    if (t->paused || t->upload == UPLOAD_STARVED)
        t->last_activity = now;
    if (t->state == RUNNING && now < t->last_activity + limit) {
        timer_set(t->loop, &t->idle_timer, t->last_activity + limit);
        return;
    }
    struct api_error failure = {0};
    api_error_set(&failure, 504, "upstream_timeout",
                  "The upstream sent nothing for %g s (idle-timeout).", (double)limit / SECOND);
    finish(t, &failure);
}

static void run_deferred(void *context) {
    struct transfer *t = context;
    if (t->state == CANCELLED) {
        destroy(t, false);
    } else if (t->state == WAITING) {
        set_state(t, RUNNING);
        t->safe_idle_age = connections_origin(t->connections)->safe_idle_age;
        if (!connections_start(t->connections, &t->job))
            transfer_completed(t, CURLE_COULDNT_CONNECT);
    } else if (t->paused && t->decodes) {
        t->curl_paused = true;
        curl_easy_pause(t->job.handle, CURLPAUSE_RECV);
    } else if (t->curl_paused) {
        /* The upstream may have finished sending while we were paused, which starts its idle
         * timeout early. So after long pauses the connection is not reused. */
        if (t->time_paused > t->safe_idle_age / 8)
            curl_easy_setopt(t->job.handle, CURLOPT_FORBID_REUSE, 1L);
        t->curl_paused = false; /* a callback pauses again if it still cannot go on */
        CURLcode result = curl_easy_pause(t->job.handle, CURLPAUSE_CONT);
        if (result != CURLE_OK)
            transfer_completed(t, result);
    }
}

/* Enforces at-most-once delivery. libcurl resends a request when a reused connection dies, although
 * the upstream may already have run it. */
static int before_sending(void *context, char *remote, char *local, int remote_port,
                          int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    struct transfer *t = context;
    long written = 0; /* 0 if the connection had been reset while it was idle */
    curl_easy_getinfo(t->job.handle, CURLINFO_REQUEST_SIZE, &written);
    if (t->state == RUNNING && (t->send_attempts++ == 0 || written == 0 || t->is_idempotent))
        return CURL_PREREQFUNC_OK;
    if (t->state == RUNNING) {
        struct origin *origin = connections_origin(t->connections);
        origin_note_close(origin, t->safe_idle_age, loop_now(t->loop));
        if (t->job.follows_stream)
            origin_note_close_after_stream(origin);
    }
    t->abort_reason = "it closed the connection after the request was sent";
    return CURL_PREREQFUNC_ABORT;
}

static size_t read_upload(struct transfer *t, char *out, size_t room) {
    struct slice bytes = slice_head(slice_skip(buf_slice(&t->queued), t->queued_sent), room);
    if (bytes.size == 0 && t->upload != UPLOAD_COMPLETE) {
        t->upload = UPLOAD_STARVED;
        t->curl_paused = true;
        return CURL_READFUNC_PAUSE;
    }
    memcpy(out, bytes.data, bytes.size);
    t->queued_sent += bytes.size;
    if (bytes.size && t->queued_sent == t->queued.size) {
        t->queued_sent = t->queued.size = 0;
        t->events->drained(t->context);
    }
    return bytes.size;
}

static size_t read_body(char *out, size_t unit, size_t room, void *context) {
    (void)unit;
    struct transfer *t = context;
    if (t->state != RUNNING)
        return CURL_READFUNC_ABORT;
    t->last_activity = loop_now(t->loop);
    if (t->body_left == 0)
        return read_upload(t, out, room);
    size_t size = rope_read(t->body, &t->cursor, out, room);
    t->body_left -= size;
    return size;
}

/* Newer libcurl reads the body ahead, and so must rewind it even if no byte was sent. */
static int rewind_body(void *context, curl_off_t offset, int origin) {
    struct transfer *t = context;
    if (t->state != RUNNING || t->head_done || !t->body || offset != 0 || origin != SEEK_SET)
        return CURL_SEEKFUNC_FAIL;
    restart_body(t);
    return CURL_SEEKFUNC_OK;
}

/* Returns false if the transfer must be aborted. */
static bool end_headers(struct transfer *t) {
    long status = 0;
    curl_easy_getinfo(t->job.handle, CURLINFO_RESPONSE_CODE, &status);
    /* A 407 is about the outbound proxy's credentials, which the client cannot fix. */
    if (status == 407) {
        t->is_refused_by_proxy = true;
        t->abort_reason = "the outbound proxy asks for authentication (407)";
        return false;
    }
    t->head_done = status >= 200;
    t->job.is_stream =
        slice_starts_with(headers_get(&t->headers, "content-type"), "text/event-stream");
    t->decodes = !t->keeps_encoding && headers_get(&t->headers, "content-encoding").size;
    if (t->head_done)
        t->events->head(t->context, (int)status, &t->headers);
    headers_free(&t->headers);
    return true;
}

static size_t take_header(char *data, size_t unit, size_t size, void *context) {
    (void)unit;
    struct transfer *t = context;
    t->last_activity = loop_now(t->loop);
    if (t->state != RUNNING || t->head_done) /* trailers */
        return size;
    if (t->headers.packed.size + size > MAX_HEADER_BYTES) {
        t->abort_reason = "its headers are larger than 64 kB";
        return 0;
    }
    struct slice line = {data, size};
    struct slice name = slice_take_until(&line, ':');
    if (data[0] == '\r' || data[0] == '\n')
        return end_headers(t) ? size : 0;
    headers_add(&t->headers, name, slice_trim(line)); /* this skips the status line */
    return size;
}

/* Counts decoded bytes that arrive during a pause against the budget. If the write callback itself
 * paused, libcurl would still decompress all that it has read, and hold up to 64 MB outside the
 * budget. So the bytes are delivered while the budget allows, and the deferred task pauses
 * instead. */
static bool claim_decoded(struct transfer *t, size_t size) {
    loop_defer(t->loop, &t->task);
    t->decoded_size += size;
    t->is_over_budget = !claim_try(&t->decoded, t->decoded_size);
    return !t->is_over_budget;
}

static size_t take_data(char *data, size_t unit, size_t size, void *context) {
    (void)unit;
    struct transfer *t = context;
    if (t->state != RUNNING) { /* returning 0 also stops libcurl from decoding the rest */
        t->discarded += size;
        return t->state == ABANDONED && t->discarded <= MAX_DISCARDED_BYTES ? size : 0;
    }
    if (t->paused && t->decodes && !claim_decoded(t, size))
        return 0;
    if (t->paused && !t->decodes) {
        t->curl_paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    t->last_activity = loop_now(t->loop);
    if (size && t->head_done)
        t->events->data(t->context, (struct slice){data, size});
    return size;
}

static struct curl_slist *header_lines(const struct headers *headers) {
    static struct curl_slist no_expect = {(char *)"Expect:", NULL};
    static struct curl_slist no_form_type = {(char *)"Content-Type:", &no_expect};
    size_t count = 1;
    HEADERS_EACH(header, headers)
        count++;
    struct curl_slist *lines = alloc_bytes(count * (sizeof *lines + 1) + headers->packed.size);
    struct curl_slist *line = lines;
    char *text = (char *)(lines + count);
    HEADERS_EACH(header, headers) {
        *line = (struct curl_slist){text, line + 1};
        line++;
        text = mempcpy(text, header.name.data, header.name.size);
        text = stpcpy(text, header.value.size ? ": " : ";"); /* libcurl's form for an empty value */
        text = mempcpy(text, header.value.data, header.value.size + 1);
    }
    *line = headers_get(headers, "content-type").data ? no_expect : no_form_type;
    return lines;
}

/* A large buffer only saves system calls, so it is used only while most of the budget is free. */
static bool claim_large_buffer(struct transfer *t, size_t body_size) {
    struct budget *memory = t->upload_buffer.budget = t->pool->options.memory;
    if (memory && budget_room(memory) < memory->limit / 4 * 3 + LARGE_BUFFER)
        return false;
    claim_set(&t->upload_buffer, MIN(body_size, LARGE_BUFFER));
    return true;
}

static void set_body(struct transfer *t, const struct transfer_request *request) {
    size_t size = request->body ? rope_size(request->body) : 0;
    bool is_inline = request->body && size <= INLINE_BODY;
    if (is_inline) {
        rope_flatten(request->body, &t->queued);
    } else {
        t->body = request->body;
        t->body_left = size;
    }
    curl_easy_setopt(t->job.handle, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(t->job.handle, CURLOPT_SEEKDATA, t);
    t->upload = request->uploads ? UPLOAD_OPEN : UPLOAD_COMPLETE;
    curl_easy_setopt(t->job.handle, CURLOPT_POSTFIELDS, is_inline ? t->queued.data : NULL);
    curl_easy_setopt(t->job.handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     request->uploads ? (curl_off_t)request->upload_length : (curl_off_t)size);
    /* libcurl holds its upload and download buffers until the transfer ends, which for a stream is
     * long after the upload. So a stream gets small buffers. */
    bool stays_small = is_inline || (request->long_lived && size < LARGE_BODY) ||
                       !claim_large_buffer(t, request->uploads ? LARGE_BUFFER : size);
    curl_easy_setopt(t->job.handle, CURLOPT_UPLOAD_BUFFERSIZE,
                     (long)(stays_small ? SMALL_BUFFER : LARGE_BUFFER));
    curl_easy_setopt(t->job.handle, CURLOPT_BUFFERSIZE, request->long_lived ? 4096L : 65536L);
}

static void set_method(struct transfer *t, const struct transfer_request *request) {
    struct slice method = slice_of(request->method);
    bool has_body = request->body || request->uploads;
    bool is_head = slice_is(method, "HEAD");
    t->is_idempotent = !has_body && (is_head || slice_is(method, "GET"));
    curl_easy_setopt(t->job.handle, has_body ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(t->job.handle, CURLOPT_NOBODY, (long)is_head);
    bool implied = slice_is(method, has_body ? "POST" : "GET");
    curl_easy_setopt(t->job.handle, CURLOPT_CUSTOMREQUEST, implied ? NULL : request->method);
}

static struct connections *connections_to(struct pool *pool, const char *url) {
    struct slice whole = slice_of(url);
    struct slice authority = authority_of_url(whole);
    struct slice origin = slice_head(whole, (size_t)(authority.data + authority.size - url));
    VEC_EACH(connections, &pool->by_origin)
        if (slice_is(origin, connections_origin(*connections)->name))
            return *connections;
    struct connections *added = connections_new(pool->transport.loop, &pool->options, origin,
                                                &pool->transport.idle_connections);
    VEC_PUSH(&pool->by_origin, added);
    return added;
}

static struct transfer *transfer_start(struct transport *transport,
                                       const struct transfer_request *request,
                                       const struct transfer_events *events, void *context) {
    struct pool *pool = (struct pool *)transport;
    struct transfer *t = alloc_bytes(sizeof *t);
    /* A spare handle may have options left from its last use, so each per-request option is set
     * here. */
    CURL *handle = pool->spare_handles.count
                       ? pool->spare_handles.items[--pool->spare_handles.count]
                       : handle_new(&pool->options);
    *t = (struct transfer){
        .pool = pool,
        .loop = transport->loop,
        .connections = connections_to(pool, request->url),
        .job = {handle, transfer_completed, t, .needs_live_connection = request->uploads},
        .events = events,
        .context = context,
        .task = {.run = run_deferred, .context = t},
        .idle_timer = {.run = check_idle, .context = t},
        .last_activity = loop_now(transport->loop),
        .keeps_encoding = request->keeps_encoding,
        .decoded = {.budget = pool->options.memory},
        .header_lines = header_lines(request->headers)};
    list_append(&pool->transfers, &t->link);
    handle_set_url(handle, request->url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, t->header_lines);
    curl_easy_setopt(handle, CURLOPT_HTTP_CONTENT_DECODING, (long)!request->keeps_encoding);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, (long)(pool->options.keep_idle == 0));
    set_body(t, request);
    set_method(t, request);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, t->curl_message);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, t);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(handle, CURLOPT_READDATA, t);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, t);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, t);
    if (pool->options.idle_timeout)
        timer_set(transport->loop, &t->idle_timer, t->last_activity + pool->options.idle_timeout);
    loop_defer(transport->loop, &t->task);
    return t;
}

static size_t transfer_upload(struct transfer *t, struct slice bytes) {
    buf_drop(&t->queued, t->queued_sent);
    t->queued_sent = 0;
    buf_add(&t->queued, bytes);
    if (t->upload == UPLOAD_STARVED) {
        t->last_activity = loop_now(t->loop);
        loop_defer(t->loop, &t->task);
    }
    t->upload = bytes.size ? UPLOAD_OPEN : UPLOAD_COMPLETE;
    return t->queued.size;
}

static bool transfer_has_sent_body(const struct transfer *t) {
    return t->body_left == 0;
}

static void transfer_pause(struct transfer *t, bool paused) {
    t->last_activity = loop_now(t->loop);
    if (t->paused)
        t->time_paused += t->last_activity - t->paused_at;
    t->paused_at = t->last_activity;
    t->paused = paused;
    if (!paused)
        claim_set(&t->decoded, t->decoded_size = 0);
    if (!paused && t->curl_paused)
        loop_defer(t->loop, &t->task);
}

static void transfer_cancel(struct transfer *t) {
    set_state(t, CANCELLED);
    loop_defer(t->loop, &t->task);
}

static void transfer_abandon(struct transfer *t) {
    set_state(t, ABANDONED);
    transfer_pause(t, false);
    timer_set(t->loop, &t->idle_timer, loop_now(t->loop) + ABANDONED_WAIT);
}

struct transport transfers_on(struct loop *loop) {
    return (struct transport){
        loop,           transfer_start,  transfer_upload,  transfer_has_sent_body,
        transfer_pause, transfer_cancel, transfer_abandon, .idle_connections = 0};
}

void transfers_destroy(struct pool *pool) {
    LIST_EACH(link, &pool->transfers)
        destroy(OWNER_OF(link, struct transfer, link), false);
}
