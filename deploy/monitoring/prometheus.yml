global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: feedline
    # A file that holds the nodes' --metrics-token.
    authorization: { credentials_file: metrics-token }
    static_configs:
      - targets: ["node1:8080", "node2:8080"]
