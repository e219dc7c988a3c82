#include "translate/carry/digest.h"

#include <endian.h>
#include <openssl/evp.h>
#include <pthread.h>

#include "base/vec.h"

enum { MAX_PENDING = 512, UNICODE_ESCAPE_SIZE = 6, DECODED_AT_ONCE = 4096 };

static EVP_MAC *poly1305;

/* Uses a separate OpenSSL library context, since the default one has no Poly1305 in FIPS mode. */
static void fetch_poly1305(void) {
    poly1305 = alloc_checked(EVP_MAC_fetch(alloc_checked(OSSL_LIB_CTX_new()), "POLY1305", NULL));
}

static void must(int succeeded) {
    if (!succeeded)
        abort();
}

struct digest digest_new(const unsigned char key[static SHA256_SIZE]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_poly1305);
    struct digest digest = {.key = key, .mac = alloc_checked(EVP_MAC_CTX_new(poly1305))};
    must(EVP_MAC_init(digest.mac, key, SHA256_SIZE, NULL));
    return digest;
}

struct digest digest_copy(const struct digest *digest) {
    struct digest copy = {.key = digest->key, .mac = alloc_checked(EVP_MAC_CTX_dup(digest->mac))};
    buf_add(&copy.pending, buf_slice(&digest->pending));
    return copy;
}

void digest_free(struct digest *digest) {
    EVP_MAC_CTX_free(digest->mac);
    buf_free(&digest->pending);
}

static void hash(struct digest *digest, struct slice bytes) {
    must(EVP_MAC_update(digest->mac, (const unsigned char *)bytes.data, bytes.size));
}

static void add(struct digest *digest, struct slice bytes) {
    if (!digest->mac || digest->pending.size + bytes.size <= MAX_PENDING) {
        buf_add(&digest->pending, bytes);
        return;
    }
    hash(digest, buf_slice(&digest->pending));
    buf_clear(&digest->pending);
    hash(digest, bytes);
}

void digest_finish(struct digest *digest, unsigned char out[static DIGEST_SIZE]) {
    size_t size = 0;
    hash(digest, buf_slice(&digest->pending));
    buf_clear(&digest->pending);
    must(EVP_MAC_final(digest->mac, out, &size, DIGEST_SIZE));
    must(EVP_MAC_init(digest->mac, digest->key, SHA256_SIZE, NULL));
}

void digest_end_value(struct digest *digest, uint64_t count, char kind) {
    uint64_t little_endian = htole64(count);
    buf_add(&digest->pending, (struct slice){(const char *)&little_endian, sizeof little_endian});
    buf_add_char(&digest->pending, kind);
}

void digest_add_text(struct digest *digest, struct slice text) {
    add(digest, text);
    digest_end_value(digest, text.size, 't');
}

/* Strings are hashed with their escapes, since decoding many escapes takes longer than hashing.
 * Only JSON's two optional escapes, \u and \/, are rewritten, to give each string one spelling. */

static bool is_optional_escape(const char *at) {
    return at[0] == '\\' && (at[1] == 'u' || at[1] == '/');
}

static size_t size_before_optional_escape(struct slice text) {
    const char *end = text.data + text.size;
    const char *at = text.data;
    while ((at = memchr(at, '\\', (size_t)(end - at))) && !is_optional_escape(at))
        at += 2;
    return at ? (size_t)(at - text.data) : text.size;
}

static bool is_low_surrogate(const char *escape) {
    return escape[1] == 'u' && (escape[2] | 0x20) == 'd' && (escape[3] | 0x20) >= 'c';
}

/* The size of the run of optional escapes at the start of `text`. Stops after about DECODED_AT_ONCE
 * bytes, but not inside a surrogate pair. */
static size_t size_of_optional_escapes(struct slice text) {
    size_t at = 0;
    while (at < text.size && is_optional_escape(text.data + at) &&
           (at < DECODED_AT_ONCE ||
            (at < 2 * (size_t)DECODED_AT_ONCE && is_low_surrogate(text.data + at))))
        at += text.data[at + 1] == 'u' ? UNICODE_ESCAPE_SIZE : strlen("\\/");
    return at;
}

/* Adds to the digest the characters that `escapes` stands for. A character that has a short escape,
 * such as \n, is added as that escape. Returns the number of bytes added. */
static size_t add_respelt(struct digest *digest, struct slice escapes) {
    static const char letters[256] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                      ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    struct arena arena = {0};
    struct slice text = json_unescape(&arena, escapes);
    char *out = buf_reserve(&digest->pending, 2 * text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        char letter = letters[(unsigned char)text.data[at]];
        if (letter)
            out[size++] = '\\';
        out[size++] = (char)(letter ? letter : text.data[at]);
    }
    digest->pending.size += size;
    arena_free(&arena);
    return size;
}

size_t digest_add_part(struct digest *digest, const json *string) {
    size_t count = 0;
    for (struct slice rest = json_escaped(string); rest.size;) {
        struct slice plain = json_has_optional_escapes(string)
                                 ? slice_head(rest, size_before_optional_escape(rest))
                                 : rest;
        rest = slice_skip(rest, plain.size);
        struct slice escapes = slice_head(rest, size_of_optional_escapes(rest));
        rest = slice_skip(rest, escapes.size);
        add(digest, plain);
        count += plain.size + (escapes.size ? add_respelt(digest, escapes) : 0);
    }
    return count;
}

static int compare_members(const void *a, const void *b) {
    return slice_order(json_key(*(const json *const *)a), json_key(*(const json *const *)b));
}

static void add_object(struct digest *digest, const json *object) {
    VEC(const json *) members = {0};
    JSON_EACH(member, object)
        if (!json_is_empty(member))
            VEC_PUSH(&members, member);
    if (members.count > 1)
        qsort(members.items, members.count, sizeof(void *), compare_members);
    VEC_EACH(member, &members) {
        digest_add_text(digest, json_key(*member));
        digest_add_json(digest, *member);
    }
    digest_end_value(digest, members.count, 'o');
    alloc_free(members.items);
}

void digest_add_json(struct digest *digest, const json *value) {
    enum json_kind kind = json_kind(value);
    int64_t whole = 0;
    if (json_is_empty(value)) {
        digest_end_value(digest, 0, 'o');
    } else if (kind == JSON_STRING) {
        digest_end_value(digest, digest_add_part(digest, value), 's');
    } else if (kind == JSON_OBJECT) {
        add_object(digest, value);
    } else if (kind == JSON_ARRAY) {
        JSON_EACH(element, value)
            digest_add_json(digest, element);
        digest_end_value(digest, json_count(value), 'a');
    } else if (kind == JSON_BOOL) {
        digest_end_value(digest, json_is_true(value), 'b');
    } else if (json_to_int(value, &whole)) {
        digest_end_value(digest, (uint64_t)whole, 'i');
    } else {
        union {
            double real;
            uint64_t bits;
        } number = {json_number(value, 0)};
        digest_end_value(digest, number.bits, 'f');
    }
}
