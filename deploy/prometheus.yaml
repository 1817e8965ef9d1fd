# Scrapes the two instances of tidemark@.service. A job and its standbys share a job_name that starts with tidemark.
global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: tidemark
    static_configs:
      - targets: ["127.0.0.1:9464", "127.0.0.1:9465"]
