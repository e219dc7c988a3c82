#include "upstream/url_parts.h"

#include <curl/curl.h>

#include "base/alloc.h"

const char *url_split(struct slice url, bool decodes_user, char *parts[PART_COUNT]) {
    static const CURLUPart names[PART_COUNT] = {
        CURLUPART_SCHEME, CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_HOST,
        CURLUPART_PORT,   CURLUPART_PATH, CURLUPART_QUERY};
    char *text = slice_dup(url);
    CURLU *parsed = alloc_checked(curl_url());
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    for (int at = 0; at < PART_COUNT; at++) {
        parts[at] = NULL;
        curl_url_get(parsed, names[at], &parts[at],
                     at == USER && decodes_user ? CURLU_URLDECODE : CURLU_NO_DEFAULT_PORT);
    }
    curl_url_cleanup(parsed);
    alloc_free(text);
    return code == CURLUE_OK ? NULL : curl_url_strerror(code);
}

void url_parts_free(char *parts[PART_COUNT]) {
    for (int at = 0; at < PART_COUNT; at++)
        curl_free(parts[at]);
}
