# These files, as the fleet's broker mounts them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: broker-config
    files: [start, mosquitto.conf, acl]
  - name: broker-listeners
    files: [fleet/listener.conf]
