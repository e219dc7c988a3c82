/* The `phase` of an assistant's message. The numbers are stored in records, so must not change. */
#pragma once

enum phase { PHASE_NONE, PHASE_COMMENTARY, PHASE_ANSWER };
