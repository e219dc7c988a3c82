# For `promtool test rules`. In each case, only the model named bad deserves a NewSide alert.
rule_files: [../../config/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: errors
    interval: 1m
    input_series:
      - { series: 'chat2responses_requests_total{model="bad", side="old"}', values: 0+100x40 }
      - { series: 'chat2responses_requests_total{model="bad", side="new"}', values: 0+10x40 }
      - { series: 'chat2responses_errors_total{model="bad", side="new"}', values: 0+1x20 20x20 }
      - { series: 'chat2responses_requests_total{model="outage", side="old"}', values: 0+100x40 }
      - { series: 'chat2responses_requests_total{model="outage", side="new"}', values: 0+10x40 }
      - { series: 'chat2responses_errors_total{model="outage", side="old"}', values: 0+50x40 }
      - { series: 'chat2responses_errors_total{model="outage", side="new"}', values: 0+6x40 }
      - { series: 'chat2responses_requests_total{model="rare", side="old"}', values: 0+100x40 }
      - { series: 'chat2responses_requests_total{model="rare", side="new"}', values: 0+1x40 }
      - { series: 'chat2responses_errors_total{model="rare", side="new"}', values: 0+1x40 }
    promql_expr_test:
      - expr: &worse count by (alertname, model) (ALERTS{alertstate="firing", alertname=~".*NewSide.*"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="Chat2ResponsesNewSideFailsMore", model="bad"}', value: 1 }
      - { expr: *worse, eval_time: 40m, exp_samples: [] }

  - name: errors as such
    interval: 1m
    input_series:
      - { series: 'chat2responses_requests_total{model="gone", side="old"}', values: 0+90x40 }
      - { series: 'chat2responses_errors_total{model="gone", side="old"}', values: 0+90x20 1800x20 }
      - { series: 'chat2responses_requests_total{model="gone", side="new"}', values: 0+10x40 }
      - { series: 'chat2responses_requests_total{model="moved", side="new"}', values: 0+10x40 }
      - { series: 'chat2responses_errors_total{model="moved", side="new"}', values: 0+4x20 80x20 }
      - { series: 'chat2responses_requests_total{model="rare", side="new"}', values: 0+1x40 }
      - { series: 'chat2responses_errors_total{model="rare", side="new"}', values: 0+1x20 20x20 }
      - { series: 'chat2responses_requests_total{route="local"}', values: 0+10x40 }
      - { series: 'chat2responses_errors_total{route="local"}', values: 0+10x20 200x20 }
      - { series: 'chat2responses_requests_total{model="busy", side="new"}', values: 0+100x40 }
      - { series: 'chat2responses_errors_total{model="busy", side="new"}', values: 0+5x40 }
      - { series: 'chat2responses_requests_total{model="once", side="new"}', values: 0x9 2x31 }
      - { series: 'chat2responses_errors_total{model="once", side="new"}', values: 0x9 2x31 }
    promql_expr_test:
      - expr: &by_side count by (alertname, model, side) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="Chat2ResponsesRequestsFail", model="gone", side="old"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesRequestsFail", model="moved", side="new"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesRequestsFail", model="rare", side="new"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesRequestsFail"}', value: 1 }
      - { expr: *by_side, eval_time: 40m, exp_samples: [] }

  - name: answers
    interval: 1m
    input_series:
      - { series: 'chat2responses_requests_total{model="bad", side="old"}', values: 0+100x40 }
      - { series: 'chat2responses_requests_total{model="bad", side="new"}', values: 0+8x40 }
      - { series: 'chat2responses_requests_total{model="bad", side="new", route="chat"}', values: 0+2x40 }
      - { series: 'chat2responses_finish_reasons_total{model="bad", side="old", reason="length"}', values: 0+1x40 }
      - { series: 'chat2responses_finish_reasons_total{model="bad", side="new", reason="length"}', values: 0+1x40 }
      - { series: 'chat2responses_refusals_total{model="bad", side="old"}', values: 0x40 }
      - { series: 'chat2responses_refusals_total{model="bad", side="new"}', values: 0+1x40 }
      - { series: 'chat2responses_tokens_total{model="bad", side="old", kind="prompt"}', values: 0+1000x40 }
      - { series: 'chat2responses_tokens_total{model="bad", side="old", kind="completion"}', values: 0+100x40 }
      - { series: 'chat2responses_tokens_total{model="bad", side="new", kind="prompt"}', values: 0+100x40 }
      - { series: 'chat2responses_tokens_total{model="bad", side="new", kind="completion"}', values: 0+40x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="bad", side="old", le="1"}', values: 0+100x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="bad", side="old", le="+Inf"}', values: 0+100x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="bad", side="new", le="5"}', values: 0+10x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="bad", side="new", le="+Inf"}', values: 0+10x40 }
      - { series: 'chat2responses_requests_total{model="good", side="old", route="chat"}', values: 0+100x40 }
      - { series: 'chat2responses_requests_total{model="good", side="new"}', values: 0+99x40 }
      - { series: 'chat2responses_requests_total{model="good", side="new", route="chat"}', values: 0+1x40 }
      - { series: 'chat2responses_finish_reasons_total{model="good", side="old", reason="length"}', values: 0+10x40 }
      - { series: 'chat2responses_finish_reasons_total{model="good", side="new", reason="length"}', values: 0+12x40 }
      - { series: 'chat2responses_finish_reasons_total{model="good", side="new", reason="stop"}', values: 0+88x40 }
      - { series: 'chat2responses_refusals_total{model="good", side="old"}', values: 0x40 }
      - { series: 'chat2responses_refusals_total{model="good", side="new"}', values: 0+1x40 }
      - { series: 'chat2responses_tokens_total{model="good", side="old", kind="prompt"}', values: 0+100x40 }
      - { series: 'chat2responses_tokens_total{model="good", side="old", kind="completion"}', values: 0+10x40 }
      - { series: 'chat2responses_tokens_total{model="good", side="new", kind="prompt"}', values: 0+1000x40 }
      - { series: 'chat2responses_tokens_total{model="good", side="new", kind="completion"}', values: 0+200x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="good", side="old", le="1"}', values: 0+100x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="good", side="old", le="+Inf"}', values: 0+100x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="good", side="new", le="2"}', values: 0+100x40 }
      - { series: 'chat2responses_time_to_first_token_seconds_bucket{model="good", side="new", le="+Inf"}', values: 0+100x40 }
    promql_expr_test:
      - expr: &firing count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="Chat2ResponsesNewSideCutShort", model="bad"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesNewSideRefusesMore", model="bad"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesNewSideSlower", model="bad"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesNewSideUsesMoreTokens", model="bad"}', value: 1 }
          - { labels: '{alertname="Chat2ResponsesStillNeedsChat", model="bad"}', value: 1 }

  - name: reloads
    interval: 1m
    input_series:
      - { series: chat2responses_config_last_reload_successful, values: 1 1 0 0 0 1 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="Chat2ResponsesReloadFailed"}', value: 1 }
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
