/* Decides whether a server's tool call ids are unique enough to identify one turn across all
 * conversations. A single id proves nothing, however random it looks, so ids are compared with each
 * other. Ids of each length are judged separately, since a gateway may mix back ends that make ids
 * in different ways. */
#pragma once

#include "translate/carry/identity.h"

enum { ID_TAIL_SIZE = 24, IDS_COMPARED = 8 };

/* The last bytes of an id, after removing the tool's name if the id contains it. */
struct id_sample {
    uint64_t length_bit; /* one bit, chosen by the id's length; 0 if too short ever to be trusted */
    bool ends_in_counter;
    unsigned char tail[ID_TAIL_SIZE];
};

/* The result of comparing the ids of different turns. The masks have a bit for each id length.
 * `{0}` means no evidence yet. */
struct id_evidence {
    uint64_t differing; /* lengths for which several ids differed in many positions */
    uint64_t alike;     /* lengths for which two ids were nearly or wholly the same */
    size_t count;
    struct id_sample recent[IDS_COMPARED];
};

enum id_trust { ID_DISTRUSTED, ID_UNPROVEN, ID_TRUSTED };

struct id_sample id_sample_of(const struct call_identity *call);

/* Whether two ids differ in only a few positions, as the ids of calls in the same turn may. */
bool ids_are_siblings(const struct id_sample *a, const struct id_sample *b);

void id_evidence_add(struct id_evidence *evidence, const struct id_sample *sample);

enum id_trust id_trust_of(const struct id_evidence *evidence, uint64_t length_bit);
