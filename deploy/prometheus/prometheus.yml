global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts know the job by this name.
  - job_name: tokbeat
    static_configs:
      - targets: ["127.0.0.1:9464"]
