/* A Chat Completions request in, a Responses request out. No I/O. */
#pragma once

#include "translate/capabilities.h"
#include "translate/chat_request.h"
#include "translate/reply_spec.h"

struct carry;

/* What happens to a request that cannot be translated without loss. */
enum loss_policy {
    LOSS_DEFAULT, /* hints are dropped; any other loss sends the request to Chat if allowed */
    LOSS_REFUSE,  /* any loss is refused */
    LOSS_DROP,    /* whatever cannot be translated is dropped */
    LOSS_CHAT,    /* as LOSS_REFUSE, but the caller sends a refused request to Chat */
};

/* Whether the upstream is asked for a stream or an object. By default, the request decides. */
enum upstream_form { FORM_AS_ASKED, FORM_STREAM, FORM_OBJECT };

/* `{0}` gives the defaults. */
struct request_options {
    enum loss_policy loss;
    enum upstream_form form;
    struct capabilities capabilities;
    bool renamed;       /* a rule has replaced the model that the application asked for */
    bool reasons_least; /* ask for the lowest reasoning effort, unless the request gives one */
    int64_t reasoning_allowance; /* tokens added to the limit, for a model that reasons */
    bool may_use_chat;           /* the Chat endpoint may be used as a last resort */
    bool ask_for_reasoning;      /* ask for encrypted reasoning, if the request has tools */
    const struct carry *carry;   /* earlier reasoning, already looked up; may be NULL */
};

/* Where the client defined a tool. In tools[2].function, `list` is "tools", `index` is 2, and
 * `wrapper` is "function". `wrapper` may be NULL. */
struct tool_origin {
    const char *list;
    size_t index;
    const char *wrapper;
};

/* `{0}` is empty. */
struct translation {
    struct rope body; /* borrows from the chat_request and the carried reasoning */
    changes changes;  /* after a failure, lists every field that was refused */
    struct reply_spec spec;
    bool streams;        /* the upstream is asked for a stream */
    bool untranslatable; /* the request is valid, but a field was refused */
    bool takes_chat;     /* untranslatable, and to be sent to the Chat endpoint instead */
    bool needs_chat;     /* a field was refused, so Chat is required and not just preferred */
    bool is_for_chat;    /* made by translate_for_chat() */
    enum effort effort;  /* the effort that a renamed model is asked for */
    bool adds_effort;    /* the proxy chose `effort`; neither the request nor the rule gave one */
    int64_t limit_sent;  /* max_output_tokens; 0 for none */
    bool adds_allowance; /* `limit_sent` includes the reasoning allowance */
    bool has_instructions;
    bool asks_for_summary;
    bool asks_for_reasoning;
    bool carries_reasoning;
    bool sends_item_ids; /* a carried reasoning item is sent with its id */
    bool omits_item_ids; /* a carried reasoning item has an id that is left out */
    /* A message's `reasoning_content` is left out, with no replacement. */
    bool omits_reasoning_text;
    field_set fields_sent;
    quirk_set relevant_quirks; /* the quirks that would change this translation; see has_quirk() */
    /* The origin of each sent tool that came from the client's `tools` or `functions`. */
    VEC(struct tool_origin) tool_origins;
    VEC(uint32_t) item_origins; /* for each input item, the index of its Chat message */
};

/* On failure the error is a 400 that names the field. Either way, free the translation. */
bool translate_request(const struct chat_request *request, const struct request_options *options,
                       struct translation *out, struct api_error *error);

/* Builds the request for the Chat endpoint: the client's own request, plus a rule's additions in
 * Chat's form, adapted to a renamed model. Fails on a field that the Chat endpoint would ignore. */
bool translate_for_chat(const struct chat_request *request, const struct request_options *options,
                        struct translation *out, struct api_error *error);

/* Whether the request may go to the Chat endpoint if the Responses endpoint cannot serve it. */
bool has_last_resort(const struct chat_request *request, const struct request_options *options);

/* Whether any of the request's fields would be translated differently under these capabilities. */
bool request_depends_on(const struct chat_request *request, struct capabilities capabilities);

/* Rewrites an upstream error's `param` as the field that the client wrote. */
void translation_rename_param(const struct translation *translation, struct buf *param);

/* Frees the body, so that the chat_request may be freed. After this, translation_rename_param() can
 * name only top-level fields. */
void translation_drop_body(struct translation *translation);

void translation_free(struct translation *translation);
