/* Inside bridge/: an upstream's error as words, in which to look for names and wordings. What the
 * error quotes of the request's own text, the model's name and links are left out, since they say
 * nothing of the cause. */
#pragma once

#include "base/vec.h"
#include "json/api_error.h"

/* Letters, digits and underscores, in ASCII: field names are the same in every language. */
struct error_word {
    struct slice text; /* empty if the word is left out */
    enum {
        WORD_PROSE,
        WORD_CODE, /* it is quoted by itself, has an underscore, or is part of a path */
        WORD_DATA, /* a key or value of an object that the error prints, such as the request */
    } style;
    bool opens_sentence;
};

/* It borrows from the error. */
struct error_text {
    VEC(struct error_word) message;
    VEC(struct error_word) codes; /* of `code` and `type` */
    struct slice param;
};

/* `request` is the client's JSON text. It and `model` may be empty. */
struct error_text error_text_read(const struct api_error *error, struct slice request,
                                  struct slice model);
void error_text_free(struct error_text *text);

/* Whether the message's prose, or the codes, have the phrase as whole words, in any case. A `*` in
 * the phrase stands for up to three words. A single word written as code is a name, not prose. */
bool error_says(const struct error_text *text, const char *phrase);
bool error_has_code(const struct error_text *text, const char *phrase);

/* The message's word that is this name, or NULL. Case and underscores do not count, so that top_p
 * finds topP. */
const struct error_word *error_find_name(const struct error_text *text, struct slice name);
