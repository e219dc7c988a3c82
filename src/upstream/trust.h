/* Private to upstream/: which certificate authorities are trusted. */
#pragma once

#include <curl/curl.h>

/* Trusts `ca_file` for the upstream and for an https:// outbound proxy. If `ca_file` is NULL,
 * trusts SSL_CERT_FILE and SSL_CERT_DIR if they are set, and otherwise the system's authorities. */
void trust_configure(CURL *handle, const char *ca_file);
