#include "translate/carry/record.h"

#include <endian.h>

#include "json/json.h"

enum { HEADER_SIZE = 41, ITEM_HEADER_SIZE = 9, MAX_ID_LEN = 64, MAX_ITEM_VALUES = 20000 };

enum {
    FLAG_KEEPS_IDS = 1,
    FLAG_HIDES_REASONING = 2,
    FLAG_BY_ID = 4,
    FLAG_ID_TRUSTED = 8,
    ALL_FLAGS = 15
};

static void write_number(struct buf *out, uint64_t number, size_t size) {
    number = htole64(number);
    buf_add(out, (struct slice){(const char *)&number, size});
}

static uint64_t read_number(const unsigned char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return le64toh(number);
}

static bool is_sendable_id(struct slice id) {
    for (size_t at = 0; at < id.size; at++)
        if (id.data[at] <= ' ' || id.data[at] > '~' || id.data[at] == '"' || id.data[at] == '\\')
            return false;
    return id.size <= MAX_ID_LEN;
}

void record_write(struct buf *out, struct record record) {
    int flags = record.keeps_ids * FLAG_KEEPS_IDS +
                record.model_hides_reasoning * FLAG_HIDES_REASONING + record.is_by_id * FLAG_BY_ID +
                record.is_id_trusted * FLAG_ID_TRUSTED;
    char bytes[] = {RECORD_VERSION, (char)record.kind, (char)record.phase, (char)record.limit,
                    (char)flags};
    buf_add(out, (struct slice){bytes, sizeof bytes});
    write_number(out, record.call_count, 4);
    write_number(out, record.calls_hash, 8);
    write_number(out, record.prelude.user_text_hash, 8);
    write_number(out, record.prelude.user_messages, 4);
    write_number(out, record.prelude.calls, 4);
    write_number(out, record.tools_hash, 8);
    buf_add(out, record.items);
}

void record_write_item(struct buf *out, struct record_item item) {
    struct slice id = is_sendable_id(item.id) ? item.id : S("");
    write_number(out, item.position, 4);
    write_number(out, item.json.size, 4);
    buf_add_char(out, (char)id.size);
    buf_add(out, id);
    buf_add(out, item.json);
}

struct record record_read(struct slice bytes) {
    const unsigned char *header = (const unsigned char *)bytes.data;
    return (struct record){.kind = header[1],
                           .phase = header[2],
                           .limit = header[3],
                           .keeps_ids = header[4] & FLAG_KEEPS_IDS,
                           .model_hides_reasoning = header[4] & FLAG_HIDES_REASONING,
                           .is_by_id = header[4] & FLAG_BY_ID,
                           .is_id_trusted = header[4] & FLAG_ID_TRUSTED,
                           .call_count = read_number(header + 5, 4),
                           .calls_hash = read_number(header + 9, 8),
                           .prelude = {read_number(header + 17, 8),
                                       (uint32_t)read_number(header + 25, 4),
                                       (uint32_t)read_number(header + 29, 4)},
                           .tools_hash = read_number(header + 33, 8),
                           .items = slice_skip(bytes, HEADER_SIZE)};
}

bool record_take_item(struct slice *items, size_t position, struct record_item *item) {
    const unsigned char *header = (const unsigned char *)items->data;
    if (items->size < ITEM_HEADER_SIZE || read_number(header, 4) > position)
        return false;
    struct slice rest = slice_skip(*items, ITEM_HEADER_SIZE);
    size_t json_size = read_number(header + 4, 4);
    size_t id_size = header[8];
    if (id_size > rest.size || json_size > rest.size - id_size)
        return false;
    *item = (struct record_item){
        read_number(header, 4), {rest.data, id_size}, {rest.data + id_size, json_size}};
    *items = slice_skip(rest, id_size + json_size);
    return true;
}

bool record_has_reasoning(struct record record) {
    for (struct record_item item; record_take_item(&record.items, SIZE_MAX, &item);)
        if (item.json.size)
            return true;
    return false;
}

static bool is_reasoning_item(struct slice text) {
    struct arena arena = {0};
    const json *item = json_parse_within(&arena, text, MAX_ITEM_VALUES, NULL);
    const json *type = json_get(item, "type");
    bool ok = json_is(type, "reasoning") && json_raw(item).size == text.size &&
              (unsigned char)text.data[text.size - 2] > ' '; /* no space before the closing brace */
    JSON_EACH(member, item) {
        static const char *const others[] = {"summary", "content",   "encrypted_content",
                                             "format",  "signature", NULL};
        ok &= member == type || slice_is_among(json_key(member), others);
    }
    arena_free(&arena);
    return ok;
}

bool record_is_valid(struct slice bytes) {
    const unsigned char *header = (const unsigned char *)bytes.data;
    if (bytes.size < HEADER_SIZE || bytes.size > MAX_RECORD_SIZE || header[0] != RECORD_VERSION ||
        header[1] >= RECORD_KIND_COUNT || header[2] > PHASE_ANSWER || header[3] > LIMIT_NO_TURNS ||
        header[4] > ALL_FLAGS)
        return false;
    struct record record = record_read(bytes);
    size_t position = 0;
    for (struct record_item item;
         record.kind == RECORD_WHOLE && record_take_item(&record.items, SIZE_MAX, &item);
         position = item.position)
        if (item.position < position || !is_sendable_id(item.id) ||
            (item.json.size && !is_reasoning_item(item.json)))
            return false;
    return record.items.size == 0;
}
