apiVersion: v1
kind: Namespace
metadata:
  name: eegscreen
  labels:
    pod-security.kubernetes.io/enforce: privileged  # no stricter level allows host networking
