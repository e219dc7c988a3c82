#include "translate/carry/keys.h"

#include "translate/carry/digest.h"

enum { MAX_ARGUMENT_VALUES = 10000 }; /* arguments with more JSON values are hashed as text */

/* OWNER_FIELDS say whose conversation this is. CONTEXT_FIELDS affect what its messages mean. */
static const char *const OWNER_FIELDS[] = {"model", "user", "safety_identifier", "conversation",
                                           "previous_response_id"};
static const char *const CONTEXT_FIELDS[] = {"instructions", "prompt", "prompt_cache_key"};

struct turn_keys {
    const struct chat_request *request;
    unsigned char scope[SHA256_SIZE];
    struct digest spare; /* for one-off hashes; initialised on first use, like `conversation` */
    struct digest call;  /* has no key: only collects the bytes of one call */

    struct digest conversation;
    uint64_t tools_hash;
    bool covers_request;
    const json *unhashed;     /* the first message that has not been read */
    const json *first;        /* the first message of the assistant run that was read last */
    struct turn_identity run; /* the calls or text of that run */
    size_t calls_hashed;
    struct arena scratch;
    struct carry_key latest; /* the key of the call or text that was hashed last */
    uint64_t latest_call_hash;
};

struct turn_keys *turn_keys_new(struct slice scope, const struct chat_request *request) {
    struct turn_keys *keys = alloc_bytes(sizeof *keys);
    *keys = (struct turn_keys){.request = request};
    digest_add_text(&keys->call, scope);
    for (size_t at = 0; at < COUNT_OF(OWNER_FIELDS); at++) {
        const json *field = chat_request_get(request, OWNER_FIELDS[at]);
        /* If a rule dropped the field, use the client's value: it still tells end users apart. */
        digest_add_json(&keys->call, field ? field : json_get(request->root, OWNER_FIELDS[at]));
    }
    hash_sha256(buf_slice(&keys->call.pending), keys->scope);
    return keys;
}

static struct carry_key finish(const struct turn_keys *keys, struct digest *digest) {
    struct carry_key key;
    digest_finish(digest, key.bytes);
    memcpy(key.bytes + DIGEST_SIZE, keys->scope, sizeof key - DIGEST_SIZE);
    return key;
}

static struct digest *spare_digest(struct turn_keys *keys) {
    if (!keys->spare.key)
        keys->spare = digest_new(keys->scope);
    return &keys->spare;
}

struct carry_key key_by_id(struct turn_keys *keys, struct slice id) {
    struct digest *digest = spare_digest(keys);
    digest_add_text(digest, id);
    digest_end_value(digest, 1, 'd');
    return finish(keys, digest);
}

uint64_t hash_of_text(struct turn_keys *keys, uint64_t hash, const json *message) {
    struct digest *digest = spare_digest(keys);
    const json *content = json_get(message, "content");
    digest_add_part(digest, content);
    JSON_EACH(part, content)
        digest_add_part(digest, json_get(part, "text"));
    digest_end_value(digest, hash, 'u');
    return hash_quick(0, (struct slice){(const char *)finish(keys, digest).bytes, DIGEST_SIZE});
}

/* Also leaves the call's canonical bytes in `keys->call`, for add_step(). */
uint64_t hash_of_call(struct turn_keys *keys, const struct call_identity *call) {
    struct arena arena = {0};
    const json *arguments = json_parse_within(&arena, call->arguments, MAX_ARGUMENT_VALUES, NULL);
    buf_clear(&keys->call.pending);
    digest_add_text(&keys->call, call->id);
    digest_add_text(&keys->call, call->name);
    if (arguments || call->arguments.size == 0)
        digest_add_json(&keys->call, arguments);
    else
        digest_add_text(&keys->call, call->arguments);
    arena_free(&arena);
    return hash_quick(0, buf_slice(&keys->call.pending));
}

/* Adds one of the turn's calls to the conversation's digest, or the turn's text if it has no calls.
 * Text that accompanies calls is left out, since clients drop it or move it to a separate
 * message. */
static struct carry_key add_step(struct turn_keys *keys, struct digest *conversation,
                                 const struct turn_identity *turn, size_t call) {
    if (turn->calls.count) {
        keys->latest_call_hash = hash_of_call(keys, &turn->calls.items[call]);
        digest_add_text(conversation, buf_slice(&keys->call.pending));
    } else {
        keys->latest_call_hash = 0;
        digest_end_value(conversation, turn->text_hash, 'x');
    }
    struct carry_key key = finish(keys, conversation);
    digest_add_text(conversation, (struct slice){(const char *)key.bytes, DIGEST_SIZE});
    return key;
}

static struct carry_key key_if_added(struct turn_keys *keys, const struct turn_identity *turn) {
    struct digest copy = digest_copy(&keys->conversation);
    struct carry_key key = add_step(keys, &copy, turn, 0);
    digest_free(&copy);
    return key;
}

/* Hashes the next message, which must not be an assistant message. Text hashes the same whether it
 * is one string or several parts. Only a part's text or payload is hashed, because its other
 * members include cache markers, which clients move from turn to turn. */
static void add_message(struct turn_keys *keys) {
    struct digest *digest = &keys->conversation;
    const json *message = keys->unhashed;
    const json *content = json_get(message, "content");
    size_t text_size = digest_add_part(digest, content);
    size_t attachments = 0;
    JSON_EACH(part, content) {
        const json *type = json_get(part, "type");
        if (json_is(type, "text")) {
            text_size += digest_add_part(digest, json_get(part, "text"));
            continue;
        }
        const json *payload = json_member(part, json_escaped(type));
        digest_end_value(digest, text_size, 's');
        digest_add_json(digest, payload ? payload : part);
        text_size = 0;
        attachments++;
    }
    digest_end_value(digest, text_size, 's');
    digest_add_json(digest, json_get(message, "role"));
    digest_add_json(digest, json_get(message, "name"));
    digest_add_json(digest, json_get(message, "tool_call_id"));
    digest_end_value(digest, attachments, 'm');
    keys->unhashed = json_next(message);
}

static void read_run(struct turn_keys *keys) {
    arena_free(&keys->scratch);
    keys->first = keys->unhashed;
    keys->unhashed = turn_read(&keys->run, keys->first, true, &keys->scratch);
    keys->calls_hashed = 0;
    if (keys->run.calls.count)
        return;
    /* Assistant text at the end of a request will be part of the reply's turn, so it gets a key but
     * is not added to the conversation's digest. */
    keys->latest = keys->unhashed ? add_step(keys, &keys->conversation, &keys->run, 0)
                                  : key_if_added(keys, &keys->run);
}

/* Hashes the next piece of the conversation. Calls and tool results are hashed alternately, so the
 * digest stays the same if a client merges several turns into one message. */
static void advance(struct turn_keys *keys) {
    if (keys->calls_hashed < keys->run.calls.count) {
        keys->latest = add_step(keys, &keys->conversation, &keys->run, keys->calls_hashed++);
        if (json_is(json_get(keys->unhashed, "role"), "tool"))
            add_message(keys);
    } else if (message_is_assistants(keys->unhashed)) {
        read_run(keys);
    } else {
        add_message(keys);
    }
}

static void begin_conversation(struct turn_keys *keys) {
    if (keys->conversation.key)
        return;
    keys->conversation = digest_new(keys->scope);
    for (size_t at = 0; at < COUNT_OF(CONTEXT_FIELDS); at++)
        digest_add_json(&keys->conversation, chat_request_get(keys->request, CONTEXT_FIELDS[at]));
    const json *tools = chat_request_get(keys->request, "tools");
    tools = json_is_empty(tools) ? chat_request_get(keys->request, "functions") : tools;
    keys->tools_hash = json_is_empty(tools) ? 0 : hash_quick(0, json_raw(tools));
    keys->unhashed = json_first(chat_request_get(keys->request, "messages"));
}

struct carry_key key_by_digest(struct turn_keys *keys, const json *first, size_t call,
                               uint64_t *call_hash) {
    begin_conversation(keys);
    while (keys->first != first || keys->calls_hashed < MIN(call + 1, keys->run.calls.count))
        advance(keys);
    *call_hash = keys->latest_call_hash;
    return keys->latest;
}

void turn_keys_digest_all(struct turn_keys *keys) {
    begin_conversation(keys);
    while (keys->unhashed || keys->calls_hashed < keys->run.calls.count)
        advance(keys);
    keys->covers_request = true;
}

uint64_t hash_of_tools(const struct turn_keys *keys) {
    return keys->tools_hash;
}

bool turn_keys_cover_request(const struct turn_keys *keys) {
    return keys->covers_request;
}

bool key_of_reply(struct turn_keys *keys, const struct turn_identity *turn, struct carry_key *key) {
    if (keys->request)
        turn_keys_digest_all(keys);
    if (keys->covers_request)
        *key = key_if_added(keys, turn);
    return keys->covers_request;
}

void turn_keys_release_request(struct turn_keys *keys) {
    keys->request = NULL;
    arena_free(&keys->scratch);
    buf_free(&keys->call.pending);
}

void turn_keys_free(struct turn_keys *keys) {
    if (!keys)
        return;
    digest_free(&keys->spare);
    digest_free(&keys->call);
    digest_free(&keys->conversation);
    arena_free(&keys->scratch);
    alloc_free(keys->run.calls.items);
    alloc_free(keys);
}
