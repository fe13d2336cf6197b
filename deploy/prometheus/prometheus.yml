global:
  scrape_interval: 15s # keep equal to the interval in Grafana's data source
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sentiq-monitor
    static_configs:
      - targets: ["monitor:9749"]

  - job_name: sentiq-worker
    # Compose answers with an address for each replica.
    dns_sd_configs:
      - {names: [worker], type: A, port: 9750, refresh_interval: 15s}

  # These two services are optional. A job has no target while its service is off.
  - job_name: sentiq-serve
    dns_sd_configs:
      - {names: [serve], type: A, port: 9747, refresh_interval: 15s}

  - job_name: sentiq-sync
    dns_sd_configs:
      - {names: [sync], type: A, port: 9748, refresh_interval: 15s}
