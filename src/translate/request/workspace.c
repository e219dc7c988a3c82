#include "translate/request/workspace.h"

/* Text may be copied three times: when decoded, hashed and written out. The model's name may be
 * copied MORE_COPIES_OF_MODEL further times. */
enum { COPIES = 3, MORE_COPIES_OF_MODEL = 5 };

/* The size of the text and media in messages. These are sent without being copied. */
static size_t content_size(const json *value) {
    static const char *const keys[] = {"content",   "text", "url", "image_url",
                                       "file_data", "data", NULL};
    if (json_kind(value) == JSON_STRING)
        return slice_is_among(json_key(value), keys) ? json_raw(value).size : 0;
    size_t size = 0;
    JSON_EACH(item, value)
        size += content_size(item);
    return size;
}

size_t workspace_bound(const struct chat_request *request) {
    return COPIES * request->body.size +
           MORE_COPIES_OF_MODEL * json_raw(chat_request_get(request, "model")).size;
}

size_t workspace_estimate(const struct chat_request *request) {
    return workspace_bound(request) - COPIES * content_size(chat_request_get(request, "messages"));
}
