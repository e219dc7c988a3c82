/* A Chat Completions request in, a Responses request out. No I/O. */
#pragma once

#include "translate/capabilities.h"
#include "translate/chat_request.h"
#include "translate/reply_spec.h"

struct carry;

/* What happens to a request that cannot be translated whole. */
enum loss_policy {
    LOSS_DEFAULT, /* hints are dropped; anything else is refused, and then takes Chat if it may */
    LOSS_REFUSE,  /* any loss is refused */
    LOSS_DROP,    /* every loss is dropped */
    LOSS_CHAT,    /* translated like LOSS_REFUSE; the caller then uses the Chat endpoint */
};

enum upstream_form { FORM_AS_ASKED, FORM_STREAM, FORM_OBJECT };

/* `{0}` gives the defaults. */
struct request_options {
    enum loss_policy loss;
    enum upstream_form form;
    struct capabilities capabilities;
    bool renamed;                /* a rule has replaced the model that the application asked for */
    bool reasons_least;          /* ask for the least effort, unless the request gives one */
    int64_t reasoning_allowance; /* tokens that are added to a limit, for a model that reasons */
    bool may_use_chat;           /* the Chat endpoint is there as a last resort */
    bool ask_for_reasoning;      /* ask for encrypted reasoning, if the request has tools */
    const struct carry *carry;   /* earlier reasoning, already looked up; may be NULL */
};

/* Where the client defined a tool: `list`[`index`], or `list`[`index`].`wrapper`. */
struct tool_origin {
    const char *list;
    size_t index;
    const char *wrapper;
};

/* `{0}` is empty. */
struct translation {
    struct rope body; /* borrows from the chat_request and the carried reasoning */
    changes changes;  /* after a failure too: every field that was refused */
    struct reply_spec spec;
    bool streams;        /* the upstream is asked for events */
    bool untranslatable; /* it failed on a valid request, because a field was refused */
    bool takes_chat;     /* and the request should go to the Chat endpoint instead */
    bool needs_chat;     /* it could not be translated without that endpoint either */
    bool is_for_chat;    /* it was made by translate_for_chat() */
    enum effort effort;  /* that a renamed model is asked for */
    bool adds_effort;    /* neither the request nor the rule gave that effort */
    int64_t limit_sent;  /* max_output_tokens; 0 for none */
    bool adds_allowance; /* to that limit */
    bool has_instructions;
    bool asks_for_summary;
    bool asks_for_reasoning;
    bool carries_reasoning;
    bool sends_item_ids;       /* some of that reasoning has its id */
    bool omits_item_ids;       /* some has an id that is left out */
    bool omits_reasoning_text; /* a `reasoning_content` is left out, and nothing takes its place */
    field_set fields_sent;
    unsigned relevant_quirks; /* with any of these, the translation would have been another */
    VEC(struct tool_origin) tool_origins; /* for each tool that was sent from a list */
    VEC(uint32_t) item_origins;           /* for each input item, the index of its message */
};

/* On failure the error is a 400 that names the field. Either way, free the translation. */
bool translate_request(const struct chat_request *request, const struct request_options *options,
                       struct translation *out, struct api_error *error);

/* The request for the Chat endpoint: as the client wrote it, with what a rule adds in Chat's form,
 * and adapted to a renamed model. It fails on a field that Chat would ignore. */
bool translate_for_chat(const struct chat_request *request, const struct request_options *options,
                        struct translation *out, struct api_error *error);

/* Whether the request may go to the Chat endpoint if the Responses endpoint cannot serve it. */
bool has_last_resort(const struct chat_request *request, const struct request_options *options);

/* Whether the request has a field that these capabilities would have the translator treat
 * differently. */
bool request_depends_on(const struct chat_request *request, struct capabilities capabilities);

/* Rewrites an upstream error's `param` as the field that the client wrote. */
void translation_rename_param(const struct translation *translation, struct buf *param);

/* Frees the body, so that the chat_request may be freed. After this, translation_rename_param() can
 * name only top-level fields. */
void translation_drop_body(struct translation *translation);

void translation_free(struct translation *translation);
