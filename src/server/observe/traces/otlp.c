/* The functions here take both a field's protobuf number, from opentelemetry-proto, and its JSON
 * name. The name is NULL for an element of a repeated field. */
#include "server/observe/traces/otlp.h"

#include <endian.h>

#include "base/utf8.h"
#include "json/write.h"

enum wire_type { VARINT = 0, FIXED64 = 1, SIZED = 2 };
enum { MAX_TEXT = 512, MAX_VARINT = 10, STATUS_ERROR = 2 };

static bool is_json(const struct otlp *otlp) {
    return otlp->encoding == OTLP_JSON;
}

static size_t encode_varint(uint64_t number, char *out) {
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        out[size++] = (char)(number | 0x80);
    out[size++] = (char)number;
    return size;
}

static void add_varint(struct buf *out, uint64_t number) {
    char *at = buf_reserve(out, MAX_VARINT);
    out->size += encode_varint(number, at);
}

static void add_tag(struct buf *out, unsigned field, enum wire_type type) {
    add_varint(out, field << 3 | type);
}

static void add_fixed64(struct buf *out, unsigned field, uint64_t bits) {
    bits = htole64(bits);
    add_tag(out, field, FIXED64);
    buf_add(out, (struct slice){(const char *)&bits, sizeof bits});
}

static void add_sized(struct buf *out, unsigned field, struct slice bytes) {
    add_tag(out, field, SIZED);
    add_varint(out, bytes.size);
    buf_add(out, bytes);
}

/* Returns where the message's fields start, for close_message(). */
static size_t open_message(struct otlp *otlp, unsigned field, const char *name) {
    if (is_json(otlp)) {
        json_open_object(&otlp->out, name);
    } else {
        add_tag(&otlp->out, field, SIZED);
        buf_add_char(&otlp->out, 0); /* a placeholder for the size, which usually takes one byte */
    }
    return otlp->out.size;
}

static void close_message(struct otlp *otlp, size_t start) {
    struct buf *out = &otlp->out;
    if (is_json(otlp)) {
        json_close_object(out);
        return;
    }
    char size[MAX_VARINT];
    size_t more = encode_varint(out->size - start, size) - 1;
    if (more) {
        buf_reserve(out, more);
        memmove(out->data + start + more, out->data + start, out->size - start);
        out->size += more;
    }
    memcpy(out->data + start - 1, size, more + 1);
}

static void open_repeated(struct otlp *otlp, const char *name) {
    if (is_json(otlp))
        json_open_array(&otlp->out, name);
}

static void close_repeated(struct otlp *otlp) {
    if (is_json(otlp))
        json_close_array(&otlp->out);
}

/* For a string that is known to be UTF-8. */
static void put_string(struct otlp *otlp, unsigned field, const char *name, struct slice text) {
    if (is_json(otlp))
        json_put_string(&otlp->out, name, text);
    else
        add_sized(&otlp->out, field, text);
}

static bool is_printable_ascii(struct slice text) {
    size_t at = 0;
    while (at < text.size && text.data[at] >= ' ' && text.data[at] <= '~')
        at++;
    return at == text.size;
}

/* Escapes invalid UTF-8, since a collector rejects a whole batch for one bad string. */
static void put_untrusted(struct otlp *otlp, unsigned field, const char *name, struct slice text) {
    struct buf printable = {0};
    text = utf8_head(text, MAX_TEXT);
    if (!is_printable_ascii(text))
        utf8_add_printable(&printable, text);
    put_string(otlp, field, name, printable.size ? buf_slice(&printable) : text);
    buf_free(&printable);
}

static void put_id(struct otlp *otlp, unsigned field, const char *name, const unsigned char *id,
                   size_t size) {
    struct slice bytes = {(const char *)id, size};
    if (is_json(otlp)) {
        json_put_raw(&otlp->out, name, S("\""));
        buf_add_hex(&otlp->out, bytes);
        buf_add_char(&otlp->out, '"');
    } else {
        add_sized(&otlp->out, field, bytes);
    }
}

static void put_varint(struct otlp *otlp, unsigned field, const char *name, int64_t number) {
    if (is_json(otlp)) {
        json_put_int(&otlp->out, name, number);
    } else {
        add_tag(&otlp->out, field, VARINT);
        add_varint(&otlp->out, (uint64_t)number);
    }
}

/* OTLP's JSON encoding writes 64-bit integers as strings. */
static void put_quoted(struct buf *out, const char *name, int64_t number) {
    json_put_raw(out, name, S("\""));
    buf_add_int(out, number);
    buf_add_char(out, '"');
}

static void put_time(struct otlp *otlp, unsigned field, const char *name, int64_t microseconds) {
    if (is_json(otlp))
        put_quoted(&otlp->out, name, microseconds * 1000);
    else
        add_fixed64(&otlp->out, field, (uint64_t)microseconds * 1000);
}

/* Attributes */

enum { RESOURCE_ATTRIBUTES = 1, SPAN_ATTRIBUTES = 9 };

/* Where a KeyValue and its AnyValue start. */
struct attribute {
    size_t pair;
    size_t value;
};

static struct attribute open_attribute(struct otlp *otlp, const char *key) {
    size_t pair = open_message(otlp, SPAN_ATTRIBUTES, NULL);
    put_string(otlp, 1, "key", slice_of(key));
    return (struct attribute){pair, open_message(otlp, 2, "value")};
}

static void close_attribute(struct otlp *otlp, struct attribute attribute) {
    close_message(otlp, attribute.value);
    close_message(otlp, attribute.pair);
}

void otlp_add_text(struct otlp *otlp, const char *key, struct slice text) {
    if (text.size == 0)
        return;
    struct attribute attribute = open_attribute(otlp, key);
    put_untrusted(otlp, 1, "stringValue", text);
    close_attribute(otlp, attribute);
}

void otlp_add_texts(struct otlp *otlp, const char *key, const struct slice *texts, size_t count) {
    if (count == 0)
        return;
    struct attribute attribute = open_attribute(otlp, key);
    size_t array = open_message(otlp, 5, "arrayValue");
    open_repeated(otlp, "values");
    for (size_t at = 0; at < count; at++) {
        size_t value = open_message(otlp, 1, NULL);
        put_untrusted(otlp, 1, "stringValue", texts[at]);
        close_message(otlp, value);
    }
    close_repeated(otlp);
    close_message(otlp, array);
    close_attribute(otlp, attribute);
}

void otlp_add_int(struct otlp *otlp, const char *key, int64_t number) {
    struct attribute attribute = open_attribute(otlp, key);
    if (is_json(otlp))
        put_quoted(&otlp->out, "intValue", number);
    else
        put_varint(otlp, 3, NULL, number);
    close_attribute(otlp, attribute);
}

void otlp_add_double(struct otlp *otlp, const char *key, double number) {
    struct attribute attribute = open_attribute(otlp, key);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (is_json(otlp))
        buf_printf(&otlp->out, "\"doubleValue\":%.15g", number);
    else
        add_fixed64(&otlp->out, 4, bits);
    close_attribute(otlp, attribute);
}

void otlp_add_bool(struct otlp *otlp, const char *key, bool truth) {
    struct attribute attribute = open_attribute(otlp, key);
    if (is_json(otlp))
        json_put_bool(&otlp->out, "boolValue", truth);
    else
        put_varint(otlp, 2, NULL, truth);
    close_attribute(otlp, attribute);
}

/* Spans */

void otlp_open_span(struct otlp *otlp, const struct otlp_span *span) {
    otlp->span_start = open_message(otlp, 2, NULL);
    put_id(otlp, 1, "traceId", span->trace_id, TRACE_ID_SIZE);
    put_id(otlp, 2, "spanId", span->id, SPAN_ID_SIZE);
    if (span->trace_state.size)
        put_untrusted(otlp, 3, "traceState", span->trace_state);
    if (span->parent_id)
        put_id(otlp, 4, "parentSpanId", span->parent_id, SPAN_ID_SIZE);
    put_untrusted(otlp, 5, "name", span->name);
    put_varint(otlp, 6, "kind", span->kind);
    put_time(otlp, 7, "startTimeUnixNano", span->started_at);
    put_time(otlp, 8, "endTimeUnixNano", span->ended_at);
    if (span->has_failed) {
        size_t status = open_message(otlp, 15, "status");
        put_varint(otlp, 3, "code", STATUS_ERROR);
        close_message(otlp, status);
    }
    open_repeated(otlp, "attributes");
}

void otlp_close_span(struct otlp *otlp) {
    close_repeated(otlp);
    close_message(otlp, otlp->span_start);
}

void otlp_join(enum otlp_encoding encoding, struct buf *spans, struct slice more) {
    if (encoding == OTLP_JSON)
        json_put_key(spans, NULL);
    buf_add(spans, more);
}

static void put_resource(struct otlp *otlp, const struct headers *attributes) {
    size_t resource = open_message(otlp, 1, "resource");
    open_repeated(otlp, "attributes");
    HEADERS_EACH(header, attributes) {
        size_t pair = open_message(otlp, RESOURCE_ATTRIBUTES, NULL);
        put_untrusted(otlp, 1, "key", header.name);
        size_t value = open_message(otlp, 2, "value");
        put_untrusted(otlp, 1, "stringValue", header.value);
        close_attribute(otlp, (struct attribute){pair, value});
    }
    close_repeated(otlp);
    close_message(otlp, resource);
}

static void put_scope_spans(struct otlp *otlp, struct slice spans) {
    open_repeated(otlp, "scopeSpans");
    size_t scope_spans = open_message(otlp, 2, NULL);
    size_t scope = open_message(otlp, 1, "scope");
    put_string(otlp, 1, "name", S("chat2responses"));
    put_string(otlp, 2, "version", S(C2R_VERSION));
    close_message(otlp, scope);
    open_repeated(otlp, "spans");
    buf_add(&otlp->out, spans);
    close_repeated(otlp);
    close_message(otlp, scope_spans);
    close_repeated(otlp);
}

struct buf otlp_request(enum otlp_encoding encoding, const struct headers *resource,
                        struct slice spans) {
    struct otlp otlp = {.encoding = encoding};
    if (is_json(&otlp))
        json_open_object(&otlp.out, NULL);
    open_repeated(&otlp, "resourceSpans");
    size_t resource_spans = open_message(&otlp, 1, NULL);
    put_resource(&otlp, resource);
    put_scope_spans(&otlp, spans);
    close_message(&otlp, resource_spans);
    close_repeated(&otlp);
    if (is_json(&otlp))
        json_close_object(&otlp.out);
    return otlp.out;
}
