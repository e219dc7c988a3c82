/* A Chat request, under each loss policy. What follows a NUL is an upstream error's param. */
#include "fuzz/fuzz.h"
#include "translate/carry/carry.h"
#include "translate/request/request.h"

static void check_body(const struct translation *translation, struct arena *arena) {
    struct buf out = {0};
    rope_flatten(&translation->body, &out);
    struct slice text = keep(arena, &out);
    REQUIRE(is_json(arena, text));
    const json *body = json_parse(arena, text, NULL);
    JSON_EACH(member, body)
        REQUIRE(json_member(body, json_key(member)) == member);
    REQUIRE(!body ||
            (json_kind(json_get(body, "store")) == JSON_BOOL && !json_get(body, "messages")));
    REQUIRE(json_count(json_get(body, "input")) == (body ? translation->item_origins.count : 0));
}

static void write_scope(void *context, struct buf *out) {
    buf_add_text(out, context);
}

static bool translates(const struct chat_request *request, enum loss_policy loss,
                       struct slice param, struct arena *arena) {
    static struct carry_cache *cache;
    cache = cache ? cache : carry_cache_new(1, 1);
    struct carry carry = {.cache = cache, .scope = write_scope};
    struct translation translation;
    struct api_error error = {0};
    struct buf out = {0};
    carry_look_up_turns(&carry, request);
    bool ok = translate_request(
        request,
        &(struct request_options){.loss = loss, .ask_for_reasoning = true, .carry = &carry},
        &translation, &error);
    if (ok) {
        check_body(&translation, arena);
        carry_prepare_to_keep(&carry, true);
        buf_set(&error.param, param);
        translation_rename_param(&translation, &error.param);
    }
    REQUIRE(ok || (error.status == 400 && error.param.size));
    api_error_write(&error, &out);
    REQUIRE(is_json(arena, keep(arena, &out)));
    VEC_EACH(change, &translation.changes)
        REQUIRE(!strpbrk(change->field, "\r\n\",=") &&
                (loss != LOSS_REFUSE || change->fate != FATE_DROPPED));
    api_error_free(&error);
    translation_free(&translation);
    carry_free(&carry);
    return ok;
}

static void fuzz(struct slice input, struct arena *arena) {
    struct buf body = {0};
    struct chat_request request;
    struct api_error error = {0};
    buf_add(&body, slice_take_until(&input, '\0'));
    if (chat_request_parse(&request, &body, &error)) {
        bool strict = translates(&request, LOSS_REFUSE, input, arena);
        bool usual = translates(&request, LOSS_DEFAULT, input, arena);
        bool lenient = translates(&request, LOSS_DROP, input, arena);
        REQUIRE(strict <= usual && usual <= lenient);
    }
    api_error_free(&error);
    chat_request_free(&request);
}
