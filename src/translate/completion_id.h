/* A completion's id is this prefix and then the upstream's own id, so no table is needed to go
 * back. */
#pragma once

#define COMPLETION_ID_PREFIX "chatcmpl-"
