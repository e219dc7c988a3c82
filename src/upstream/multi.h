/* Inside upstream/: a libcurl multi handle, driven by the event loop. */
#pragma once

#include <curl/curl.h>

#include "base/loop.h"
#include "base/vec.h"

typedef void multi_callback(CURL *handle, CURLcode result);

struct multi {
    struct loop *loop;
    CURLM *curl;
    multi_callback *completed;
    struct timer timer;
    struct task immediate_timeout;
};

/* `completed` is called from the loop for each easy handle whose transfer has ended. */
void multi_init(struct multi *multi, struct loop *loop, multi_callback *completed);
void multi_free(struct multi *multi);

/* Prepares a new easy handle for use with this multi handle. */
void multi_adopt(struct multi *multi, CURL *handle);
