/* Private to bridge/: splits an upstream's error into words, to be searched for field names and
 * known phrases. Quotations of the request's text, the model's name and URLs are left out, since
 * they say nothing about the cause. */
#pragma once

#include "base/vec.h"
#include "json/api_error.h"

/* A run of ASCII letters, digits and underscores. ASCII is enough, since field names are the same
 * in every language. */
struct error_word {
    struct slice text; /* empty if the word is left out */
    enum {
        WORD_PROSE,
        WORD_CODE, /* quoted by itself, has an underscore, or is part of a path */
        WORD_DATA, /* a key or value of an object that the error prints, such as the request */
    } style;
    bool opens_sentence;
};

/* An error, split into words. The slices point into the api_error. */
struct error_text {
    VEC(struct error_word) message;
    VEC(struct error_word) codes; /* the words of the error's `code` and `type` */
    struct slice param;
};

/* `request` is the client's JSON text. `request` and `model` may be empty. */
struct error_text error_text_read(const struct api_error *error, struct slice request,
                                  struct slice model);
void error_text_free(struct error_text *text);

/* Whether the message (error_says) or the code or type (error_has_code) has the phrase as whole
 * words, ignoring case. A `*` in the phrase matches up to three words. A one-word phrase matches
 * only prose, not a word written as code. */
bool error_says(const struct error_text *text, const char *phrase);
bool error_has_code(const struct error_text *text, const char *phrase);

/* The word in the message that matches `name`, or NULL. Case and underscores are ignored, so that
 * top_p finds topP. */
const struct error_word *error_find_name(const struct error_text *text, struct slice name);
