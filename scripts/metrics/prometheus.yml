scrape_configs:
  - job_name: dtracy
    scrape_interval: 15s
    static_configs:
      - targets:
          - 127.0.0.1:9747 # one line for each machine
