# For docker-compose.yml, where the name `worker` has one address per replica.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [rules.yml]
scrape_configs:
  - job_name: streamids
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9420
