# Prometheus's rules for jobs that are scraped under a name that starts with tidemark.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkNotRunning
        expr: count by (job) (up{job=~"tidemark.*"}) unless on (job) tidemark_active == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No process of {{ $labels.job }} is doing its work. The last ERROR in its log says why.

      # Where targets are discovered, one that has gone is not even down.
      - alert: TidemarkMissing
        expr: absent(up{job=~"tidemark.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no Tidemark job.

      - alert: TidemarkStandbyDown
        expr: up{job=~"tidemark.*"} == 0 and on (job) tidemark_active == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down, and could not take {{ $labels.job }} over."

      - alert: TidemarkRestarting
        expr: sum by (job) (resets(tidemark_uptime_seconds[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps starting again. Look for an ERROR in its log, or a lack of memory."

      - alert: TidemarkWatermarkStalled
        expr: max by (job, source) (tidemark_watermark_stalled) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watermark of {{ $labels.source }} stands still, so no window closes. The dashboard says why.

      # Raise the limit if the watermark delay is near it.
      - alert: TidemarkBehind
        expr: max by (job, source) (tidemark_watermark_lag_seconds) > 15 * 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watermark of {{ $labels.source }} is {{ $value | humanizeDuration }} behind the clock.

      # A job with nothing to do takes no checkpoint, so its age alone means nothing.
      - alert: TidemarkNotCommitting
        expr: |
          tidemark_checkpoint_age_seconds > 5 * 60 and on (job, instance) (
            rate(tidemark_records_total[5m]) > 0 or rate(tidemark_back_pressure_seconds_total[5m]) > 0.5
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has work, but commits no output. Check its sinks and its disk."

      - alert: TidemarkDroppingRecords
        expr: |
          sum by (job) (rate(tidemark_records_total{fate=~"late|bad"}[10m]))
            / sum by (job) (rate(tidemark_records_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} drops {{ $value | humanizePercentage }} of its records as late or bad."
