# An application with the proxy beside it. The application keeps its key and changes its base URL.
#   openssl rand -hex 16 >docker/store.password
#   OPENAI_API_KEY=... docker compose -f docker/compose.yaml run --rm app
name: chat2responses

services:
  proxy:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: chat2responses
    environment:
      C2R_UPSTREAM: ${C2R_UPSTREAM:-https://api.openai.com/v1}
      C2R_CONFIG: /etc/chat2responses/rules.ini
      C2R_CAPTURE: ${C2R_CAPTURE:-} # such as /capture/requests.jsonl
      C2R_CAPTURE_DISK: 100MB
      C2R_CARRY_STORE: redis://store:6379
      C2R_CARRY_STORE_PASSWORD_FILE: /run/secrets/store-password
    # The folder is mounted, because a mounted file would not follow an editor that replaces it.
    volumes: ["./rules:/etc/chat2responses:ro"]
    tmpfs: ["/capture:uid=65532,mode=0700"]
    secrets: [store-password]
    depends_on: [store]
    # No port is published: only this file's services reach it.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 512m
    stop_grace_period: 30s # longer than drain-timeout
    restart: unless-stopped

  # Keeps the models' reasoning, encrypted, across the proxy's restarts and replicas.
  store:
    image: valkey/valkey:8-alpine
    user: "65532:65532"
    secrets: [store-password]
    entrypoint: [sh, -c]
    command:
      - |
        exec valkey-server - <<END
        requirepass "$$(cat /run/secrets/store-password)"
        maxmemory 192mb
        maxmemory-policy allkeys-lru
        save ""
        END
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 320m
    restart: unless-stopped

  # Put your own application here. This one asks one question.
  app:
    image: curlimages/curl
    environment:
      OPENAI_BASE_URL: http://proxy:8080/v1
      OPENAI_API_KEY: ${OPENAI_API_KEY:?the key that the application uses today}
    depends_on:
      proxy:
        condition: service_healthy
    entrypoint: [sh, -c]
    command:
      - >-
        curl -sS --fail-with-body "$$OPENAI_BASE_URL/chat/completions"
        -H "Authorization: Bearer $$OPENAI_API_KEY"
        -d '{"model":"gpt-6-luna","messages":[{"role":"user","content":"Say hello."}]}'

secrets:
  store-password:
    file: ./store.password
