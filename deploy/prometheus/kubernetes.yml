# For a Prometheus in the fleet's cluster. Its service account must be able to list and watch these pods.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: eegscreen
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [eegscreen]}
        selectors: [{role: pod, label: app.kubernetes.io/name=eegscreen}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_label_eegscreen_room], target_label: instance}
