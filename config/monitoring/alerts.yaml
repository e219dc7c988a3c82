# Prometheus rules for the proxy; list this file under rule_files. The NewSide alerts compare a
# model's new side with its old one, a rule's `chat` share, and so work only while it has both.
groups:
  - name: chat2responses
    rules:
      # Every comparison divides by this, so a side with fewer than 20 requests is not judged.
      - record: model_side:chat2responses_requests:increase15m
        expr: sum by (model, side) (increase(chat2responses_requests_total{side!=""}[15m])) >= 20

      # A side that has had no error has no series of errors; `or` makes that a 0.
      - record: model_side:chat2responses_errors:ratio15m
        expr: |
          sum by (model, side) (increase(chat2responses_errors_total[15m]))
            / model_side:chat2responses_requests:increase15m
          or 0 * model_side:chat2responses_requests:increase15m

      - record: model_side:chat2responses_cut_short:ratio15m
        expr: |
          sum by (model, side) (
            increase(chat2responses_finish_reasons_total{reason=~"length|content_filter"}[15m])
          ) / model_side:chat2responses_requests:increase15m

      - record: model_side:chat2responses_refusals:ratio15m
        expr: |
          sum by (model, side) (increase(chat2responses_refusals_total[15m]))
            / model_side:chat2responses_requests:increase15m

      - record: model_side:chat2responses_time_to_first_token_seconds:p95_15m
        expr: |
          histogram_quantile(0.95, sum by (model, side, le) (
            rate(chat2responses_time_to_first_token_seconds_bucket[15m])
          )) and model_side:chat2responses_requests:increase15m

      # Chat streams report tokens only if the client asks, which would make the old side's tokens
      # per request look low. Per prompt token, those requests drop out of both halves.
      - record: model_side:chat2responses_completion_per_prompt_token:ratio15m
        expr: |
          sum by (model, side) (increase(chat2responses_tokens_total{kind="completion"}[15m]))
            / sum by (model, side) (increase(chat2responses_tokens_total{kind="prompt"}[15m]))
          and model_side:chat2responses_requests:increase15m

      # Needs no old side. It also covers what the proxy refuses or relays, where side is empty.
      - alert: Chat2ResponsesRequestsFail
        expr: |
          (sum by (model, side) (increase(chat2responses_errors_total[15m])) >= 5)
            / sum by (model, side) (increase(chat2responses_requests_total[15m])) > 0.1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of requests{{ with $labels.model }} for {{ . }}{{ end }}
            fail{{ with $labels.side }} on the {{ . }} side{{ end }}
          description: >-
            chat2responses_errors_total and the log have the codes. The model "other" stands for
            models that have never answered, such as one that has been shut down.

      - alert: Chat2ResponsesNewSideFailsMore
        expr: |
          model_side:chat2responses_errors:ratio15m{side="new"}
            > on (model) 1.5 * model_side:chat2responses_errors:ratio15m{side="old"} + 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests for {{ $labels.model }} fail on the new side"
          description: chat2responses_errors_total has the codes. `chat = all` in the model's rule rolls back.

      - alert: Chat2ResponsesNewSideCutShort
        expr: |
          model_side:chat2responses_cut_short:ratio15m{side="new"}
            > on (model) 1.5 * model_side:chat2responses_cut_short:ratio15m{side="old"} + 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of answers for {{ $labels.model }} are cut short on the new side"
          description: If the reason is length and the new model reasons, raise the rule's reasoning-allowance.

      - alert: Chat2ResponsesNewSideRefusesMore
        expr: |
          model_side:chat2responses_refusals:ratio15m{side="new"}
            > on (model) 1.5 * model_side:chat2responses_refusals:ratio15m{side="old"} + 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests for {{ $labels.model }} are refused on the new side"
          description: Capture some requests and run `chat2responses compare` to read both answers.

      - alert: Chat2ResponsesNewSideSlower
        expr: |
          model_side:chat2responses_time_to_first_token_seconds:p95_15m{side="new"}
            > on (model) 2 * model_side:chat2responses_time_to_first_token_seconds:p95_15m{side="old"} + 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One request in twenty for {{ $labels.model }} waits {{ $value | humanizeDuration }} or more for its first token on the new side"
          description: If the new model reasons, a rule can add a lower reasoning_effort.

      - alert: Chat2ResponsesNewSideUsesMoreTokens
        expr: |
          model_side:chat2responses_completion_per_prompt_token:ratio15m{side="new"}
            > on (model) 3 * model_side:chat2responses_completion_per_prompt_token:ratio15m{side="old"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} uses over three times as many completion tokens on the new side"
          description: Reasoning is billed as completion tokens. A rule can add a lower reasoning_effort.

      - alert: Chat2ResponsesStillNeedsChat
        expr: |
          sum by (model, side) (increase(chat2responses_requests_total{side="new", route="chat"}[15m]))
            / model_side:chat2responses_requests:increase15m > 0.05
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "{{ $value | humanizePercentage }} of new-side requests for {{ $labels.model }} fall back to the Chat endpoint"
          description: chat2responses_chat_route_requests_total and the log's chat_cause say why.

      - alert: Chat2ResponsesReloadFailed
        expr: chat2responses_config_last_reload_successful == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is running on its old rules, keys and certificate"
          description: Its log names the mistake. No rollback or new key takes effect until that is mended.
