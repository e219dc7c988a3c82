/* Reasoning carry-over for one request: putting back what the model thought before the tool calls
 * in its history, and keeping what it thinks now for when the new calls return. */
#pragma once

#include "base/vec.h"
#include "translate/carry/cache.h"
#include "json/json.h"

/* Identifies a tool call, from what the reply said or from what the client sends back. */
struct call_print {
    uint64_t hash;
    bool needs_arguments;
};

struct call_print call_print_start(struct slice id, struct slice name);
void call_print_add_arguments(struct call_print *print, struct slice fragment);

/* Folds a turn's calls, in order, into one value. Start with 0. */
uint64_t call_print_fold(uint64_t earlier, struct call_print print);

/* What is kept of a turn is a run of notes, each of them JSON with a place. */
enum { NOTE_PHASE, NOTE_BEFORE_TEXT, NOTE_BEFORE_CALL /* plus the call's index */ };

struct note {
    size_t place;
    struct slice json;
};

void note_add(struct buf *notes, struct note note);

/* Takes the next note off the front, if it belongs at or before `place`. */
bool note_take(struct slice *notes, size_t place, struct note *note);

/* What was kept of one assistant message. */
struct recalled_turn {
    const json *message;
    struct carry_key key;
    struct buf notes;
};

/* Set the first four members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now;
    /* Appends who is asking whom. It is called only if a digest is needed, and before sealing. */
    void (*scope)(void *context, struct buf *out);
    void *context;

    bool newest_hit;                    /* whether the last turn with calls was found... */
    bool has_turns;                     /* ...if there was one */
    VEC(struct recalled_turn) recalled; /* in the order of the messages */
    const json *unhashed;               /* the first message that the digest does not cover yet */
    void *mac;
    bool sealed;
    unsigned char conversation[CARRY_DIGEST_SIZE];
};

/* Finds what was kept of each assistant message that has calls. The messages need not be valid. */
void carry_look_up(struct carry *carry, const json *messages);

/* Removes what was recalled from the cache, because the upstream has rejected it. */
void carry_forget_recalled(struct carry *carry);

/* Frees this request's copy of what was recalled, once the request will not be sent again. */
void carry_release_recalled(struct carry *carry);

/* Takes the digest of the whole conversation; after that the messages may be freed. */
void carry_seal(struct carry *carry);

/* Keeps the notes of the turn that answers this request. */
void carry_keep(struct carry *carry, uint64_t calls, struct slice notes);

void carry_free(struct carry *carry);
