/* Each row of bridge/wordings.def, with an error that a server has been seen to give. */
#include "unit/test.h"

#include "bridge/evidence.h"
#include "translate/reply/upstream_error.h"

static const struct row {
    enum meaning meaning;
    const char *code;
    const char *message;
} rows[] = {
#define WORDING(meaning, code, message) {MEANS_##meaning, code, message},
#include "bridge/wordings.def"
#undef WORDING
};

/* Long messages are shortened. */
static const struct recorded {
    const char *server;
    unsigned meanings;
    const char *code;
    const char *message;
} errors[] = {
    {"OpenAI", MEANS_POLICY, "content_policy_violation",
     "Your request was rejected as a result of our safety system."},
    {"OpenAI", MEANS_POLICY, "invalid_prompt",
     "Invalid prompt: your prompt was flagged as potentially violating our usage policy."},
    {"Azure", MEANS_POLICY, "content_filter",
     "The response was filtered due to the prompt triggering Azure OpenAI's content management "
     "policy."},
    {"LiteLLM", MEANS_POLICY, "400", "Violated guardrail policy"},
    {"LiteLLM", MEANS_POLICY, "400", "Content blocked: keyword 'kumquat' detected"},
    {"LiteLLM", MEANS_ACCOUNT, "budget_exceeded", "Budget has been exceeded!"},
    {"xAI", MEANS_ACCOUNT, "invalid-argument", "Incorrect API key provided."},
    {"OpenAI", MEANS_TOO_LONG, "context_length_exceeded",
     "Your input exceeds the context window of this model."},
    {"llama.cpp", MEANS_TOO_LONG, "exceed_context_size_error",
     "the request exceeds the available context size"},
    {"vLLM", MEANS_TOO_LONG, "400", "This model's maximum context length is 4096 tokens."},
    {"Kimi", MEANS_TOO_LONG, "",
     "Your request exceeded model token limit: 262144 (requested: 291351)"},
    {"Bedrock", MEANS_TOO_LONG, "", "input length and `max_tokens` exceed context limit"},
    {"Bedrock", MEANS_TOO_LONG, "", "too many total text bytes"},
    {"Groq", MEANS_MODEL_HAS_RUN, "tool_use_failed", "Failed to call a function."},
    {"Groq", MEANS_MODEL_HAS_RUN, "json_validate_failed", "Failed to generate JSON."},
    {"Copilot", MEANS_CHAT_ONLY, "unsupported_api_for_model", ""},
    {"Copilot", MEANS_CHAT_ONLY | MEANS_UNSUPPORTED, "",
     "model gpt-4o does not support Responses API."},
    {"OpenRouter", 0, "invalid_prompt", "Invalid Responses API request"},
    {"new-api", MEANS_CHAT_ONLY, "convert_request_failed", "not implemented"},
    {"Azure", MEANS_CHAT_ONLY | MEANS_UNSUPPORTED, "",
     "This model is not supported by Responses API."},
    {"Azure", MEANS_CHAT_ONLY | MEANS_UNSUPPORTED, "", "Model not supported with Responses API."},
    {"Bedrock", MEANS_CHAT_ONLY | MEANS_UNSUPPORTED, "validation_error",
     "The model 'm' does not support the '/openai/v1/responses' API"},
    {"OpenAI", MEANS_CHAT_ONLY, "",
     "This model is only supported in v1/chat/completions and not in v1/responses."},
    {"OpenAI", MEANS_UNSUPPORTED, "unsupported_parameter",
     "Unsupported parameter: 'max_tokens' is not supported with this model."},
    {"OpenAI", MEANS_UNSUPPORTED, "unsupported_value",
     "Your organization must be verified to stream this model."},
    {"OpenAI", MEANS_UNSUPPORTED, "unknown_parameter", "Unknown parameter: 'seed'."},
    {"Groq", MEANS_UNSUPPORTED, "", "unknown field `include` in request body"},
    {"OpenAI", MEANS_OUT_OF_RANGE, "decimal_below_min_value",
     "Invalid 'temperature': decimal below minimum value."},
    {"OpenAI", MEANS_OUT_OF_RANGE, "decimal_above_max_value",
     "Invalid 'temperature': decimal above maximum value."},
    {"OpenAI", MEANS_MALFORMED, "invalid_value", "Invalid file data."},
    {"OpenAI", MEANS_MALFORMED, "invalid_type", "Invalid type for 'input'."},
    {"OpenAI", MEANS_MALFORMED, "invalid_function_parameters",
     "Invalid schema for function 'policy'."},
    {"OpenAI", MEANS_MALFORMED, "invalid_json_schema", "Invalid schema for response_format 'v'."},
    {"xAI", MEANS_MALFORMED, "", "Failed to deserialize the JSON body into the target type"},
    {"Azure Foundry", MEANS_INVALID_PAYLOAD, "invalid_payload",
     "The provided data does not match the expected schema"},
    {"OpenAI", MEANS_STALE_REASONING, "invalid_encrypted_content",
     "The encrypted content could not be verified."},
    {"Copilot", MEANS_STALE_REASONING, "bad_request",
     "Encrypted content could not be decrypted or parsed."},
    {"xAI", MEANS_STALE_REASONING, "", "Could not decrypt the provided encrypted_content."},
    {"OpenAI", MEANS_LONE_ITEM, "",
     "Item 'rs_1' of type 'reasoning' was provided without its required following item."},
    {"OpenAI", MEANS_RESERVED_NAME, "",
     "The function name 'python' is reserved for use by this model."},
    {"ChatGPT backend", MEANS_SYSTEM_ROLE, "", "System messages are not allowed"},
    {"OpenAI", MEANS_LONG_CACHING_ONLY, "",
     "This model is compatible only with 24h extended prompt caching"},
};

static bool matches(const struct row *row, const struct error_text *text) {
    return (!row->code || error_has_code(text, row->code)) &&
           (!row->message || error_says(text, row->message));
}

TEST(each_error_means_what_it_should_and_each_row_has_an_error) {
    bool is_used[COUNT_OF(rows)] = {0};
    for (const struct recorded *each = errors; each < errors + COUNT_OF(errors); each++) {
        struct api_error error = {0};
        struct evidence evidence;
        api_error_set(&error, 400, each->code, "%s", each->message);
        evidence_read(&evidence, &error, (struct attempt){0});
        if (evidence.meanings != each->meanings)
            fail_msg("%s: %s means %x", each->server, each->message, evidence.meanings);
        for (size_t at = 0; at < COUNT_OF(rows); at++)
            is_used[at] |= matches(&rows[at], &evidence.text);
        evidence_free(&evidence);
        api_error_free(&error);
    }
    for (size_t at = 0; at < COUNT_OF(rows); at++)
        if (!is_used[at])
            fail_msg("no error has '%s'", rows[at].code ? rows[at].code : rows[at].message);
}

TEST(a_wording_is_whole_words) {
    struct api_error error = {0};
    struct evidence evidence;
    api_error_set(&error, 400, "policyholder", "The policyholder's get_policy is unreserved.");
    evidence_read(&evidence, &error, (struct attempt){0});
    assert_int_equal(evidence.meanings, 0);
    evidence_free(&evidence);
    api_error_free(&error);
}

TEST(the_excerpt_of_an_error_page_does_not_end_inside_a_key) {
    struct buf page = {0};
    struct api_error error = {0};
    buf_printf(&page, "%0470d Bearer sk-0123456789abcdefghijklmnopqrstuvwxyz and more", 0);
    upstream_error_from_http(403, buf_slice(&page), &error);
    assert_true(slice_ends_with(buf_slice(&error.message), " Bearer "));
    api_error_free(&error);
    buf_free(&page);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_error_means_what_it_should_and_each_row_has_an_error),
        cmocka_unit_test(the_excerpt_of_an_error_page_does_not_end_inside_a_key),
        cmocka_unit_test(a_wording_is_whole_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
