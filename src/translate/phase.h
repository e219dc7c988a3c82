/* The `phase` of an assistant's message. Do not renumber: the values are saved with a turn's
 * reasoning (carry/record.h), which replicas share. */
#pragma once

enum phase { PHASE_NONE, PHASE_COMMENTARY, PHASE_ANSWER };
