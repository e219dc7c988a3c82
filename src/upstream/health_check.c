#include "upstream/health_check.h"

#include <curl/curl.h>

#include "base/alloc.h"
#include "base/clock.h"

static size_t discard(const char *bytes, size_t size, size_t count, void *context) {
    (void)bytes, (void)context;
    return size * count;
}

int health_check(const char *url, const char *socket_path, int64_t timeout, struct buf *why) {
    CURL *handle = alloc_checked(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, socket_path);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(timeout / MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, discard);
    CURLcode code = curl_easy_perform(handle);
    long status = 0;
    if (code == CURLE_OK)
        curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    else
        buf_add_text(why, curl_easy_strerror(code));
    curl_easy_cleanup(handle);
    return (int)status;
}
