# Every port is published on loopback only. Secrets come from .env and secrets/ beside this file.
name: ccdd

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  ccdd:
    <<: *confined
    image: ccdd:0.1.0
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    read_only: true
    tmpfs: ["/tmp:size=256m"]
    stop_grace_period: 20s
    env_file:
      - path: .env
        required: false
    ports:
      - "127.0.0.1:9480:9480"
      - "127.0.0.1:5000:5000/udp"
    volumes:
      - ccdd:/var/lib/ccdd
      # A folder, because an editor replaces the file and a mount of the file would keep the old one.
      - ./config:/etc/ccdd:ro

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    read_only: true
    ports: ["127.0.0.1:9090:9090"]
    secrets: [ccdd_read_token]
    volumes:
      - prometheus:/prometheus
      - ./prometheus:/etc/prometheus:ro

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Put GRAFANA_PASSWORD in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ccdd.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

secrets:
  ccdd_read_token:
    file: ./secrets/ccdd_read_token

volumes:
  ccdd:
  prometheus:
  grafana:
