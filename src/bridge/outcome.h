/* How one request went, for the log, the metrics and comparisons. */
#pragma once

#include "translate/carry/report.h"
#include "translate/changes.h"
#include "translate/reply/summary.h"
#include "json/api_error.h"

enum route {
    ROUTE_RESPONSES, /* translated */
    ROUTE_CHAT,      /* sent to the upstream's Chat endpoint */
    ROUTE_RELAY,     /* any other API path */
    ROUTE_LOCAL,     /* answered or refused by the proxy before it chose another route */
    ROUTE_COUNT
};

/* Why a request took the Chat endpoint. */
enum chat_cause {
    CHAT_CAUSE_NONE,
    CHAT_CAUSE_RULE,           /* the request fell in a rule's `chat` share */
    CHAT_CAUSE_MODEL,          /* the Responses endpoint does not serve the model */
    CHAT_CAUSE_UNTRANSLATABLE, /* one of its fields works only on Chat */
    CHAT_CAUSE_REJECTED,       /* the Responses endpoint rejected the translation */
    CHAT_CAUSE_IGNORED,        /* the Responses endpoint's reply ignored response_format */
    CHAT_CAUSE_COUNT
};

/* Start with `{0}`. The times are clock_now() readings, or 0 if the event never happened. */
struct outcome {
    enum route route;
    enum chat_cause chat_cause;
    changes changes;
    struct reply_summary reply;
    /* These strings are truncated to fit, may hold any bytes, and are empty where they do not
     * apply. */
    char model[104];              /* the model that the upstream was asked for */
    char error_code[48];          /* of a failure, even one after a 200 */
    char error_param[64];         /* the field that the failure names */
    char rejection_code[48];      /* of the rejection that led to the Chat endpoint */
    int rejection_status;         /* of that rejection, or 0 */
    struct buf rejection_message; /* may quote the prompt, so it is never logged */
    struct buf error_detail;      /* why the reply was lost, such as a refused connection */
    unsigned calls;               /* how many calls were made to the upstream */
    struct carry_report carry;    /* all zero unless the Responses endpoint accepted the request */
    int64_t sent_at;
    int64_t first_output_at;
    int64_t upstream_done_at;
    int64_t translating; /* time spent translating the request and the reply */
};

const char *route_name(enum route route);
const char *chat_cause_name(enum chat_cause cause);
void outcome_note_model(struct outcome *outcome, struct slice model);

/* Sets the route to Chat, or back to Responses if `cause` is CHAT_CAUSE_NONE. `error` is read only
 * for CHAT_CAUSE_REJECTED. */
void outcome_note_chat(struct outcome *outcome, enum chat_cause cause,
                       const struct api_error *error);

void outcome_note_failure(struct outcome *outcome, const struct api_error *error);
void outcome_free(struct outcome *outcome);
