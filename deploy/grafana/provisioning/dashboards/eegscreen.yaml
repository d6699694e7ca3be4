apiVersion: 1
providers:
  - name: eegscreen
    folder: eegscreen
    type: file
    options: {path: /etc/grafana/dashboards}
