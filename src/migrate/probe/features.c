#include "migrate/probe/features.h"

#define KEEP_ON_CHAT                                                                               \
    "If the server's Chat endpoint has this, keep the model there with `chat = all` in a rule."
#define DROP(field)                                                                                \
    "If the application can do without the field, add `drop = " field "` to the model's rule."
#define LIMITS "max_tokens max_completion_tokens"
#define CUT_BY_PROXY                                                                               \
    "Nothing, but the server may generate, and bill, more than the application gets."

/* clang-format off */
const struct feature features[] = {
    {"text", try_text, 1,
     .remedy = KEEP_ON_CHAT},
    {"usage", try_usage, 0,
     .remedy = "Count tokens in the application. The proxy makes up no figures."},
    {"stream", try_stream, 1, "stream",
     .remedy = "Set `upstream-stream = never`, and the proxy makes the stream.",
     .if_emulated = "Expect the text all at once, since the server is not asked for a stream."},
    {"stream-usage", try_stream_usage, 0,
     .remedy = "Set `upstream-stream = never` if usage matters more than the first token's speed."},
    {"system-message", try_system_message, 1,
     .remedy = KEEP_ON_CHAT},
    {"image", try_image, 1,
     .remedy = "If the application sends images, use a model that takes them."},
    {"schema", try_schema, 2, "response_format",
     .remedy = "Validate replies in the application, or use a model or server that enforces schemas. "
               KEEP_ON_CHAT},
    {"json-mode", try_json_mode, 2, "response_format",
     .remedy = "Use a schema if that works, or validate replies in the application. "
               KEEP_ON_CHAT},
    {"named-tool", try_named_tool, 1, "tool_choice",
     .remedy = "If tools work, offer only that one, and check in the application that it was called. "
               KEEP_ON_CHAT},
    {"tool-call", try_tool_call, 1, "tools",
     .remedy = "Use a model that takes tools. A local server may need an option or a template for them."},
    {"tool-result", try_tool_result, 1,
     .remedy = KEEP_ON_CHAT},
    {"carried-reasoning", try_carried_reasoning, 0,
     .remedy = "The model reasons afresh after each call, as on Chat. `add = {\"reasoning_effort\": \"medium\"}` "
               "in its rule makes the proxy ask for reasoning that can be sent back."},
    {"n", try_choices, 2, "n",
     .remedy = "Send a request for each choice.",
     .if_emulated = "Nothing, but each choice is a call of its own, so the prompt is billed for each."},
    {"temperature", try_temperature, 2, "temperature",
     .remedy = DROP("temperature") " Under a `rename`, the proxy drops it when the model rejects it."},
    {"seed", try_seed, 2, "seed",
     .remedy = "Do not count on repeatable answers. "
               KEEP_ON_CHAT},
    {"penalties", try_penalties, 2, "frequency_penalty presence_penalty",
     .remedy = "Watch for repetition with `compare`. "
               KEEP_ON_CHAT},
    {"logit-bias", try_logit_bias, 1, "logit_bias",
     .remedy = "A schema with an enum can restrict the answer instead. " DROP("logit_bias")},
    {"logprobs", try_logprobs, 1, "logprobs top_logprobs",
     .remedy = "If the application reads logprobs, use a model that gives them; reasoning models seldom do. "
               KEEP_ON_CHAT},
    {"stop", try_stop, 2, "stop",
     .remedy = "Cut the text in the application.",
     .if_emulated = CUT_BY_PROXY},
    {"token-limit", try_token_limit, 1, LIMITS,
     .remedy = "Cut the text in the application. "
               KEEP_ON_CHAT,
     .if_emulated = CUT_BY_PROXY},
    {"small-token-limit", try_small_token_limit, 1, LIMITS,
     .remedy = "Use a limit of 16 or more, or cut the text in the application.",
     .if_emulated = CUT_BY_PROXY},
};
/* clang-format on */

const size_t feature_count = COUNT_OF(features);
