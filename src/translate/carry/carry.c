#include "translate/carry/carry.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <pthread.h>

#include "base/hash.h"

/* An id shorter than this may be a counter, such as call_0, and so does not identify a call. */
enum { UNIQUE_ID_SIZE = 16 };

struct call_fingerprint fingerprint_start(struct slice id, struct slice name) {
    return (struct call_fingerprint){hash_quick(hash_quick(0, id), name), id.size < UNIQUE_ID_SIZE};
}

/* Hashes byte by byte, so that it does not matter how the arguments were split into deltas. White
 * space is skipped, because clients reformat it. */
void fingerprint_add_arguments(struct call_fingerprint *fingerprint, struct slice fragment) {
    for (size_t at = 0; fingerprint->needs_arguments && at < fragment.size; at++)
        if (!isspace((unsigned char)fragment.data[at]))
            fingerprint->hash =
                (fingerprint->hash ^ (unsigned char)fragment.data[at]) * 0x100000001b3U;
}

uint64_t fingerprint_fold(uint64_t earlier, struct call_fingerprint fingerprint) {
    return hash_quick(earlier,
                      (struct slice){(const char *)&fingerprint.hash, sizeof fingerprint.hash});
}

void stored_item_add(struct buf *items, struct stored_item item) {
    size_t header[] = {item.position, item.json.size};
    buf_add(items, (struct slice){(const char *)header, sizeof header});
    buf_add(items, item.json);
}

bool stored_item_take(struct slice *items, size_t position, struct stored_item *item) {
    size_t header[2];
    if (items->size < sizeof header)
        return false;
    memcpy(header, items->data, sizeof header);
    if (header[0] > position)
        return false;
    *item = (struct stored_item){header[0], {items->data + sizeof header, header[1]}};
    *items = slice_skip(*items, sizeof header + header[1]);
    return true;
}

/* Poly1305 is several times faster than SHA-256. Reusing one key is safe only because no digest
 * ever leaves the process: without seeing one, nobody can make two conversations collide. */
static EVP_MAC *poly1305;

static void fetch_mac(void) {
    poly1305 = alloc_checked(EVP_MAC_fetch(NULL, "POLY1305", NULL));
}

static void hash_bytes(struct carry *carry, struct slice bytes) {
    EVP_MAC_update(carry->mac, (const unsigned char *)&bytes.size, sizeof bytes.size);
    EVP_MAC_update(carry->mac, (const unsigned char *)bytes.data, bytes.size);
}

/* Hashes only what the model sees, because clients move cache markers between turns. */
static void hash_message(struct carry *carry, const json *message) {
    const json *content = json_get(message, "content");
    hash_bytes(carry, json_raw(json_get(message, "role")));
    if (json_kind(content) == JSON_STRING)
        hash_bytes(carry, json_raw(content));
    JSON_EACH(part, content)
        hash_bytes(carry, json_raw(json_member(part, json_escaped(json_get(part, "type")))));
    JSON_EACH(member, message) {
        static const char *const seen_by_model[] = {"name", "tool_calls", "function_call",
                                                    "refusal", NULL};
        if (json_is_set(member) && slice_is_among(json_key(member), seen_by_model))
            hash_bytes(carry, json_raw(member));
    }
}

/* The digest of the scope and of the messages before `end`, which is NULL for all. */
static void digest(struct carry *carry, const json *end, unsigned char out[CARRY_DIGEST_SIZE]) {
    if (!carry->mac) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, fetch_mac);
        carry->mac = alloc_checked(EVP_MAC_CTX_new(poly1305));
        EVP_MAC_init(carry->mac, carry_cache_secret(carry->cache), CARRY_SECRET_SIZE, NULL);
        struct buf scope = {0};
        carry->scope(carry->context, &scope);
        hash_bytes(carry, buf_slice(&scope));
        buf_free(&scope);
    }
    for (; carry->unhashed != end; carry->unhashed = json_next(carry->unhashed))
        hash_message(carry, carry->unhashed);
    EVP_MAC_CTX *copy = alloc_checked(EVP_MAC_CTX_dup(carry->mac));
    if (!EVP_MAC_final(copy, out, &(size_t){0}, CARRY_DIGEST_SIZE))
        abort();
    EVP_MAC_CTX_free(copy);
}

static void drop_mac(struct carry *carry) {
    EVP_MAC_CTX_free(carry->mac);
    carry->mac = NULL;
}

static uint64_t fold_call(struct arena *arena, uint64_t earlier, const json *id, const json *body) {
    struct call_fingerprint fingerprint =
        fingerprint_start(json_text(arena, id), json_text(arena, json_get(body, "name")));
    if (fingerprint.needs_arguments) {
        const json *arguments = json_get(body, "arguments");
        fingerprint_add_arguments(
            &fingerprint, json_text(arena, arguments ? arguments : json_get(body, "input")));
    }
    return fingerprint_fold(earlier, fingerprint);
}

static void recall(struct carry *carry, const json *message, uint64_t calls) {
    struct recalled_turn turn = {message, {.calls = calls}, {0}};
    carry->has_turns = true;
    carry->newest_hit = false;
    if (!carry_cache_may_have(carry->cache, calls))
        return;
    digest(carry, message, turn.key.conversation);
    carry->newest_hit = carry_cache_get(carry->cache, &turn.key, carry->now, &turn.items);
    if (carry->newest_hit)
        VEC_PUSH(&carry->recalled, turn);
}

void carry_look_up(struct carry *carry, const json *messages) {
    struct arena scratch = {0};
    carry->unhashed = json_first(messages);
    JSON_EACH(message, messages) {
        if (!json_is(json_get(message, "role"), "assistant"))
            continue;
        const json *calls = json_get(message, "tool_calls");
        const json *legacy_call = json_get(message, "function_call");
        uint64_t fingerprint =
            json_is_empty(legacy_call) ? 0 : fold_call(&scratch, 0, NULL, legacy_call);
        JSON_EACH(call, calls) {
            const json *function = json_get(call, "function");
            fingerprint = fold_call(&scratch, fingerprint, json_get(call, "id"),
                                    json_is_set(function) ? function : json_get(call, "custom"));
        }
        if (json_first(calls) || !json_is_empty(legacy_call))
            recall(carry, message, fingerprint);
    }
    arena_free(&scratch);
}

void carry_forget_recalled(struct carry *carry) {
    VEC_EACH(turn, &carry->recalled)
        carry_cache_remove(carry->cache, &turn->key);
}

void carry_release_recalled(struct carry *carry) {
    VEC_EACH(turn, &carry->recalled)
        buf_free(&turn->items);
    carry->recalled.count = 0;
}

void carry_seal(struct carry *carry) {
    if (!carry->sealed)
        digest(carry, NULL, carry->conversation);
    carry->sealed = true;
    drop_mac(carry);
}

void carry_store(struct carry *carry, uint64_t calls, struct slice items) {
    carry_seal(carry);
    struct carry_key key = {.calls = calls};
    memcpy(key.conversation, carry->conversation, sizeof key.conversation);
    carry_cache_put(carry->cache, &key, carry->now, items);
}

void carry_free(struct carry *carry) {
    drop_mac(carry);
    carry_release_recalled(carry);
    alloc_free(carry->recalled.items);
}
