#include "upstream/handle.h"

#include <signal.h>

#include "base/clock.h"
#include "upstream/endpoint.h"
#include "upstream/origins.h"
#include "upstream/trust.h"

static char *copy_text(const char *text) {
    return slice_dup(slice_of(text));
}

static void *allocate_array(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? NULL : alloc_zeroed(count * size);
}

void upstream_init(void) {
    unsetenv("SSLKEYLOGFILE"); /* libcurl would write its TLS session keys to that file */
    signal(SIGPIPE, SIG_IGN);
    curl_global_init_mem(CURL_GLOBAL_DEFAULT, alloc_bytes, alloc_free, alloc_resize, copy_text,
                         allocate_array);
}

CURL *handle_new(const struct pool_options *options) {
    CURL *handle = alloc_checked(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* Over HTTP/2, libcurl keeps buffering a paused stream, and is slow to cancel one. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* Asks for no compression, unless the request's headers override this, but still decodes a
     * compressed reply. */
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(options->connect_timeout / MILLISECOND));
    /* connections.c decides how long a connection may have been idle. */
    curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, (long)INT32_MAX / 1000);
    curl_easy_setopt(handle, CURLOPT_SHARE, origins_tls_sessions(options->origins));
    trust_configure(handle, options->ca_file);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Otherwise cancelling waits for a DNS lookup. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
    return handle;
}

void handle_set_url(CURL *handle, const char *url) {
    curl_easy_setopt(handle, CURLOPT_URL, url);
    /* Loopback URLs bypass any outbound proxy (http_proxy and the like), whose "localhost" would be
     * another machine. */
    curl_easy_setopt(handle, CURLOPT_PROXY,
                     is_loopback_authority(authority_of_url(slice_of(url))) ? "" : NULL);
}
