# LiteLLM's own bridge from Chat Completions to the Responses API.
model_list:
  - model_name: gpt-4o
    litellm_params:
      model: openai/responses/gpt-4o
      api_base: $upstream
      api_key: none
general_settings:
  forward_client_headers_to_llm_api: true # X-Standin orders the reply
