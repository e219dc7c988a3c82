#include "bridge/store/resp.h"

#include <assert.h>
#include <hiredis.h>

#include "base/alloc.h"

enum { MAX_WORDS = 5 };

void resp_add_words(struct buf *out, const struct slice *words, size_t count) {
    const char *texts[MAX_WORDS];
    size_t sizes[MAX_WORDS];
    assert(count <= MAX_WORDS);
    for (size_t at = 0; at < count; at++) {
        texts[at] = words[at].data;
        sizes[at] = words[at].size;
    }
    char *command = NULL;
    size_t size = (size_t)redisFormatCommandArgv(&command, (int)count, texts, sizes);
    buf_add(out, (struct slice){alloc_checked(command), size});
    redisFreeCommand(command);
}

void resp_feed(struct resp_reader *reader, struct slice bytes) {
    if (!reader->hiredis)
        reader->hiredis = alloc_checked(redisReaderCreate());
    redisReaderFeed(reader->hiredis, bytes.data, bytes.size); /* resp_next() sees any failure */
}

enum resp_kind resp_next(struct resp_reader *reader, struct slice *text) {
    redisReader *hiredis = reader->hiredis;
    freeReplyObject(reader->reply);
    reader->reply = NULL;
    if (hiredis->err)
        return RESP_INVALID;
    if (hiredis->pos == hiredis->len)
        return RESP_INCOMPLETE;
    /* hiredis allocates memory for whatever length an array claims. None of our commands returns an
     * array, so arrays are refused by their first byte, before hiredis parses them. */
    char type = hiredis->buf[hiredis->pos];
    if (!reader->is_inside_reply && type != '+' && type != '-' && type != ':' && type != '$')
        return RESP_INVALID;
    void *reply = NULL;
    if (redisReaderGetReply(hiredis, &reply) != REDIS_OK)
        return RESP_INVALID;
    reader->reply = reply;
    reader->is_inside_reply = !reply;
    if (!reply)
        return hiredis->len - hiredis->pos > reader->max_reply ? RESP_INVALID : RESP_INCOMPLETE;
    *text = (struct slice){reader->reply->str, reader->reply->len};
    return reader->reply->type == REDIS_REPLY_STRING  ? RESP_STRING
           : reader->reply->type == REDIS_REPLY_ERROR ? RESP_ERROR
                                                      : RESP_OTHER;
}

void resp_reader_reset(struct resp_reader *reader) {
    freeReplyObject(reader->reply);
    if (reader->hiredis)
        redisReaderFree(reader->hiredis);
    *reader = (struct resp_reader){.max_reply = reader->max_reply};
}
