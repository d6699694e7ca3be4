apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../engine]
nameSuffix: -room-1
labels:
  - {pairs: {eegscreen/room: room-1}, includeSelectors: true}
configMapGenerator:
  - {name: engine, files: [engine.toml]}
patches:
  - target: {kind: StatefulSet}
    patch: |
      - {op: add, path: /spec/template/spec/nodeSelector, value: {eegscreen/room: room-1}}
