/* A Chat Completions request in, a Responses request out. No I/O. */
#pragma once

#include "translate/chat_request.h"
#include "translate/reply_rules.h"

struct carry;

/* What happens to a request that cannot be translated whole. */
enum loss_policy {
    LOSS_DEFAULT, /* hints are dropped; what would change the answer is refused */
    LOSS_REFUSE,  /* any loss is refused */
    LOSS_DROP,    /* what can be left out is dropped */
    LOSS_CHAT,    /* translated like LOSS_REFUSE; the caller then takes the old endpoint */
};

enum upstream_form { FORM_AS_ASKED, FORM_STREAM, FORM_OBJECT };

/* `{0}` gives the defaults. */
struct request_options {
    enum loss_policy loss;
    enum upstream_form form;
    bool without_penalties;
    bool ask_for_reasoning; /* include its encrypted form, if the request has tools */
    struct carry *carry;    /* where earlier reasoning is looked up; NULL for nowhere */
};

/* `{0}` is empty. */
struct translation {
    struct rope body; /* borrows from the chat_request */
    changes changes;  /* after a failure too: every field that was refused */
    struct reply_rules rules;
    bool streams;        /* the upstream is asked for events */
    bool untranslatable; /* the failure is of a valid request that Responses cannot honour */
    bool has_penalties;
    bool asks_for_reasoning;
    VEC(uint32_t) origins; /* for each input item, the index of its message */
};

/* On failure the error is a 400 that names the field. Either way, free the translation. */
bool translate_request(const struct chat_request *request, const struct request_options *options,
                       struct translation *out, struct api_error *error);

void translation_free(struct translation *translation);
