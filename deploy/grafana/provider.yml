apiVersion: 1
providers:
  - name: streamids
    type: file
    options:
      path: /etc/grafana/dashboards
