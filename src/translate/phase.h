/* The `phase` of an assistant's message. Stored records depend on these values. */
#pragma once

enum phase { PHASE_NONE, PHASE_COMMENTARY, PHASE_ANSWER };
