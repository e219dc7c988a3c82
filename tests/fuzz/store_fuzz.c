/* The input as all that a store sends, and as a value that goes through the store and is damaged.
 */
#include "bridge/store/entry.h"
#include "bridge/store/resp.h"
#include "fuzz/fuzz.h"

enum { MAX_REPLY = 512 };

static const struct store_secret secret = {{1}};

static void read_replies(struct slice input) {
    uint64_t seed = input.size;
    struct resp_reader reader = {.max_reply = MAX_REPLY};
    struct buf value = {0};
    for (enum resp_kind kind = RESP_INCOMPLETE; input.size && kind != RESP_INVALID;) {
        struct buf piece = random_take(&seed, &input, 64);
        struct slice text;
        resp_feed(&reader, buf_slice(&piece));
        while ((kind = resp_next(&reader, &text)) != RESP_INCOMPLETE && kind != RESP_INVALID) {
            struct redis_address address = {""};
            if (kind == RESP_ERROR)
                redis_read_redirect(&address, text, &(struct redis_address){"host:1"});
            REQUIRE(!strpbrk(address.authority, "/@?#% \r\n"));
            REQUIRE(text.size <= MAX_REPLY + piece.size);
            REQUIRE(!entry_decrypt(&secret, text, &value) && value.size == 0);
        }
        buf_free(&piece);
    }
    resp_reader_reset(&reader);
    buf_free(&value);
}

static void fuzz(struct slice input, struct arena *arena) {
    (void)arena;
    read_replies(input);
    uint64_t seed = hash_quick(0, input);
    struct buf entry = {0};
    struct buf value = {0};
    REQUIRE(!entry_decrypt(&secret, input, &value));
    entry_encrypt(&secret, input, &entry);
    REQUIRE(entry_decrypt(&secret, buf_slice(&entry), &value));
    REQUIRE(slice_equal(buf_slice(&value), input));
    entry.data[random_below(&seed, entry.size)] ^= 1;
    REQUIRE(!entry_decrypt(&secret, buf_slice(&entry), &value));
    buf_free(&entry);
    buf_free(&value);
}
