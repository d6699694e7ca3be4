apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../engine]
nameSuffix: -room-2
labels:
  - {pairs: {eegscreen/room: room-2}, includeSelectors: true}
configMapGenerator:
  - {name: engine, files: [engine.toml]}
patches:
  - target: {kind: StatefulSet}
    patch: |
      - {op: add, path: /spec/template/spec/nodeSelector, value: {eegscreen/room: room-2}}
