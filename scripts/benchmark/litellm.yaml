# LiteLLM's own bridge from Chat Completions to the Responses API.
# For `scripts/bench --litellm DIR/bin/litellm`, tried with 1.82.6:
#   micromamba create -p DIR -c conda-forge python=3.12 litellm apscheduler backoff boto3 \
#     cryptography email-validator fastapi httptools orjson pyjwt pynacl python-multipart \
#     redis-py rich uvicorn uvloop websockets
model_list:
  - model_name: gpt-4o
    litellm_params:
      model: openai/responses/gpt-4o
      api_base: $upstream
      api_key: none
general_settings:
  forward_client_headers_to_llm_api: true # the stand-in needs the X-Standin header
