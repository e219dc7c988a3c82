#include "upstream/trust.h"

#include <stdlib.h>

#include "base/slice.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Whether the file and folder are the system's defaults, which hold the same authorities. */
static bool are_system_defaults(const char *file, const char *folder) {
    const curl_version_info_data *built = curl_version_info(CURLVERSION_NOW);
    return slice_is(slice_of(built->capath), folder) &&
           (!file || slice_is(slice_of(built->cainfo), file));
}

void trust_configure(CURL *handle, const char *ca_file) {
    const char *file = ca_file ? ca_file : variable("SSL_CERT_FILE");
    const char *folder = ca_file ? NULL : variable("SSL_CERT_DIR");
    /* With a CA folder set, libcurl reloads the whole CA file for each connection. So the folder is
     * left out if it only duplicates the file. */
    if (folder && are_system_defaults(file, folder))
        folder = NULL;
    curl_easy_setopt(handle, CURLOPT_CAPATH, folder);
    if (folder)
        curl_easy_setopt(handle, CURLOPT_PROXY_CAPATH, folder);
    if (file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, file);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, file);
    }
}
