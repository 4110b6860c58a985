apiVersion: 1
providers:
  - name: ccdd
    type: file
    options:
      path: /etc/grafana/dashboards
