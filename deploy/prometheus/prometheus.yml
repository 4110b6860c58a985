global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

# To be paged, name an Alertmanager under `alerting`.

scrape_configs:
  - job_name: ccdd
    authorization:
      credentials_file: /run/secrets/ccdd_read_token
    static_configs:
      - targets: ["ccdd:9480"]
