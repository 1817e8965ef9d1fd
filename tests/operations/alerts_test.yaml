# For `promtool test rules`. Each alert has a case in which it fires, and one in which it must not.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a job with a standby, idle for an hour and with one takeover, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="tidemark", instance="a"}', values: 1x20 0 1x38}
      - {series: 'up{job="tidemark", instance="b"}', values: 1x60}
      - {series: 'tidemark_active{job="tidemark", instance="a"}', values: 1x20 stale 0x38}
      - {series: 'tidemark_active{job="tidemark", instance="b"}', values: 0x21 1x38}
      - {series: 'tidemark_uptime_seconds{job="tidemark", instance="a"}', values: 0+60x20 stale 0x38}
      - {series: 'tidemark_checkpoint_age_seconds{job="tidemark", instance="b"}', values: _x22 0+60x38}
      - {series: 'tidemark_records_total{job="tidemark", instance="b", fate="accepted"}', values: _x22 900x38}
      - {series: 'tidemark_records_total{job="tidemark", instance="b", fate="late"}', values: _x22 500x38}
      - {series: 'tidemark_watermark_stalled{job="tidemark", instance="b", source="s"}', values: _x22 1x5 0x32}
      - {series: 'tidemark_watermark_lag_seconds{job="tidemark", instance="b", source="s"}', values: _x22 5x38}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: only a standby is left, and it has not taken over
    interval: 1m
    input_series:
      - {series: 'up{job="tidemark", instance="a"}', values: 0x15}
      - {series: 'up{job="tidemark", instance="b"}', values: 1x15}
      - {series: 'tidemark_active{job="tidemark", instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: TidemarkStandbyDown, eval_time: 15m}
      - alertname: TidemarkNotRunning
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: critical}
            exp_annotations: {summary: No process of tidemark is doing its work. The last ERROR in its log says why.}

  - name: there is no target
    interval: 1m
    input_series:
      - {series: 'up{job="other", instance="a"}', values: 0x10}
    alert_rule_test:
      - {alertname: TidemarkNotRunning, eval_time: 10m}
      - alertname: TidemarkMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus knows of no Tidemark job.}

  - name: a job in all kinds of trouble
    interval: 1m
    input_series:
      - {series: 'up{job="tidemark", instance="a"}', values: 1x20}
      - {series: 'up{job="tidemark", instance="b"}', values: 0x20}
      - {series: 'tidemark_active{job="tidemark", instance="a"}', values: 1x20}
      - {series: 'tidemark_uptime_seconds{job="tidemark", instance="a"}', values: 50 5 50 5 50 5 50 5+60x13}
      - {series: 'tidemark_watermark_stalled{job="tidemark", instance="a", source="s"}', values: 1x20}
      - {series: 'tidemark_watermark_lag_seconds{job="tidemark", instance="a", source="s"}', values: 1200x20}
      - {series: 'tidemark_checkpoint_age_seconds{job="tidemark", instance="a"}', values: 0+60x20}
      - {series: 'tidemark_records_total{job="tidemark", instance="a", fate="accepted"}', values: 0+75x20}
      - {series: 'tidemark_records_total{job="tidemark", instance="a", fate="bad"}', values: 0+25x20}
    alert_rule_test:
      - alertname: TidemarkStandbyDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: b, severity: warning}
            exp_annotations: {summary: "b is down, and could not take tidemark over."}
      - alertname: TidemarkRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: "tidemark keeps starting again. Look for an ERROR in its log, or a lack of memory."}
      - alertname: TidemarkWatermarkStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, source: s, severity: warning}
            exp_annotations: {summary: "The watermark of s stands still, so no window closes. The dashboard says why."}
      - alertname: TidemarkBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, source: s, severity: warning}
            exp_annotations: {summary: The watermark of s is 20m 0s behind the clock.}
      - alertname: TidemarkNotCommitting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: a, severity: critical}
            exp_annotations: {summary: "tidemark has work, but commits no output. Check its sinks and its disk."}
      - alertname: TidemarkDroppingRecords
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: tidemark drops 25% of its records as late or bad.}

  - name: a commit that is stuck has stopped the reading
    interval: 1m
    input_series:
      - {series: 'tidemark_checkpoint_age_seconds{job="tidemark", instance="a"}', values: 0+60x20}
      - {series: 'tidemark_back_pressure_seconds_total{job="tidemark", instance="a"}', values: 0+60x20}
    alert_rule_test:
      - alertname: TidemarkNotCommitting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: a, severity: critical}
            exp_annotations: {summary: "tidemark has work, but commits no output. Check its sinks and its disk."}
