/* A turn's record as it may come from the shared store. Whatever is accepted must add nothing but
 * reasoning items, ids and a phase to a request, on any kind of server. */
#include "fuzz/fuzz.h"
#include "translate/carry/carry.h"
#include "translate/request/request.h"

static const char REQUEST[] =
    "{\"model\":\"m\",\"messages\":[{\"role\":\"assistant\",\"content\":\"t\",\"tool_calls\":["
    "{\"id\":\"a\",\"function\":{\"name\":\"f\"}},{\"id\":\"b\",\"function\":{\"name\":\"f\"}}]}]}";
enum { OWN_ITEMS = 3, OWN_FIELDS = 3 /* model, input and store */ };

static void write_scope(void *context, struct buf *out) {
    buf_add_text(out, context);
}

static void check(const struct chat_request *request, const struct carry *carry, quirk_set quirks,
                  struct arena *arena) {
    struct request_options options = {.carry = carry, .capabilities.quirks = quirks};
    struct translation translation;
    struct buf out = {0};
    REQUIRE(translate_request(request, &options, &translation, &(struct api_error){0}));
    rope_flatten(&translation.body, &out);
    struct slice text = keep(arena, &out);
    REQUIRE(is_json(arena, text));
    const json *body = json_parse(arena, text, NULL);
    size_t others = 0;
    JSON_EACH(item, json_get(body, "input"))
        others += !json_is(json_get(item, "type"), "reasoning") || json_get(item, "role");
    REQUIRE(!body || (others == OWN_ITEMS && json_count(body) == OWN_FIELDS &&
                      json_count(json_get(body, "input")) == translation.item_origins.count));
    translation_free(&translation);
}

static void fuzz(struct slice input, struct arena *arena) {
    struct buf body = {0};
    struct chat_request request;
    struct carry carry = {
        .cache = carry_cache_new(4096, 1), .scope = write_scope, .has_store = true};
    buf_add_text(&body, REQUEST);
    REQUIRE(chat_request_parse(&request, &body, &(struct api_error){0}));
    carry_look_up_turns(&carry, &request);
    carry_take_fetched(&carry, &carry.turns.items[0], input);
    if (record_is_valid(input)) { /* again as the record of these calls, which is hard to guess */
        struct record record = record_read(input);
        struct buf bytes = {0};
        record.call_count = 1 + record.call_count % 2;
        record.calls_hash = 0;
        for (size_t at = 0; at < record.call_count; at++)
            record.calls_hash += carry.turns.items[at].call_hashes[BY_DIGEST];
        record_write(&bytes, record);
        carry_take_fetched(&carry, &carry.turns.items[0], buf_slice(&bytes));
        buf_free(&bytes);
    }
    check(&request, &carry, 0, arena);
    check(&request, &carry, QUIRK_NEEDS_ITEM_IDS, arena);
    carry_free(&carry);
    carry_cache_free(carry.cache);
    chat_request_free(&request);
}
