#include "schema/validate.h"
#include "translate/reply/filters.h"

struct format_check {
    struct turn_stage stage; /* holds a stream's events until they may be sent */
    const struct reply_spec *spec;
    const struct envelope *envelope;
    struct claim *memory;
    struct buf text;
    char first; /* the text's first byte that is not white space; 0 if none yet */
    bool is_holding;
    bool is_exempt; /* the turn has a call or a refusal, so its text need not be JSON */
    bool ended;
};

static bool is_acknowledged(const struct format_check *check) {
    return format_is_acknowledged(check->spec, check->envelope);
}

static bool is_prose(const struct format_check *check) {
    return check->first && !strchr("{[\"-0123456789tfn", check->first);
}

static void release(struct format_check *check) {
    turn_pass_held(&check->stage);
    check->is_holding = false;
}

/* Text that exceeds one of the parser's limits cannot be judged, and is accepted. */
static bool is_valid(struct format_check *check) {
    const struct reply_spec *spec = check->spec;
    struct arena arena = {0};
    struct json_error error;
    const json *value = json_parse_claiming(&arena, buf_slice(&check->text), JSON_MAX_VALUES,
                                            check->memory, &error);
    bool holds =
        value || slice_is_among(slice_of(error.cause),
                                (const char *const[]){JSON_TOO_MANY_VALUES, JSON_OVER_BUDGET,
                                                      JSON_TOO_DEEP, NULL});
    bool is_doubted = check->envelope->format_echo == ECHOES_TEXT_FORMAT ||
                      (spec->is_strict && !is_acknowledged(check));
    if (value && spec->schema.size && is_doubted)
        holds = schema_validate(
            json_parse_claiming(&arena, spec->schema, JSON_MAX_VALUES, check->memory, NULL), value,
            NULL);
    arena_free(&arena);
    return holds;
}

static bool breaks_format(struct format_check *check, const struct turn_event *end) {
    if (check->is_exempt || end->finish == FINISH_CONTENT_FILTER)
        return false;
    if (end->cut || end->finish == FINISH_LENGTH) /* cut short, so judge only the first byte */
        return !strchr("{[\"", check->first) && !is_acknowledged(check);
    return is_prose(check) || !is_valid(check);
}

static void end_turn(struct format_check *check, struct turn_event end) {
    end.breaks_format = breaks_format(check, &end);
    check->ended = true;
    if (!end.breaks_format)
        release(check);
    buf_free(&check->text);
    check->stage.kept = 0;
    turn_pass(&check->stage, &end);
}

static void take_text(struct format_check *check, struct slice text) {
    buf_add(&check->text, text);
    check->stage.kept = check->text.size;
    if (check->first || (text = slice_trim(text)).size == 0)
        return;
    check->first = (char)(text.data[0] ? text.data[0] : '?');
    /* If the answer is prose, end the turn now, so that no more tokens are billed. But wait if the
     * request has tools, since prose may come before a call. */
    if (is_prose(check) && check->spec->enforces_format && !check->spec->client_tools &&
        !check->is_exempt && !is_acknowledged(check))
        end_turn(check, (struct turn_event){.kind = TURN_END, .cut = true});
    else if (strchr("{[", check->first) && check->envelope->format_echo != ECHOES_TEXT_FORMAT)
        release(check);
}

static void take(struct turn_stage *stage, const struct turn_event *event) {
    struct format_check *check = (struct format_check *)stage;
    if (event->kind == TURN_TEXT && !check->ended)
        take_text(check, event->text);
    if (check->ended && event->kind != TURN_CITATION)
        return;
    if (event->kind == TURN_CALL || event->kind == TURN_REFUSAL) {
        check->is_exempt = true;
        release(check);
    }
    /* Reasoning is held back too, unless the server has acknowledged the format. Sending any output
     * would stop the request from falling back to Chat if the format is then ignored. */
    bool may_pass = !check->is_holding || !turn_may_be_held(event) ||
                    (event->kind == TURN_REASONING && is_acknowledged(check));
    if (event->kind == TURN_END)
        end_turn(check, *event);
    else if (may_pass)
        turn_pass(stage, event);
    else
        turn_hold(&stage->held, event);
}

static void free_state(struct turn_stage *stage) {
    buf_free(&((struct format_check *)stage)->text);
}

struct turn_stage *format_check_new(const struct reply_spec *spec, const struct envelope *envelope,
                                    struct claim *memory) {
    struct format_check *check = alloc_bytes(sizeof *check);
    *check = (struct format_check){.stage = {.take = take, .free_state = free_state},
                                   .spec = spec,
                                   .envelope = envelope,
                                   .memory = memory,
                                   .is_holding = spec->stream && spec->enforces_format};
    return &check->stage;
}
