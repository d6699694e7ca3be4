apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: engine
spec:
  serviceName: engine
  replicas: 1  # a second would take the same streams
  selector:
    matchLabels: {app.kubernetes.io/name: eegscreen}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eegscreen}
    spec:
      hostNetwork: true  # LSL's discovery does not cross the pod network
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # or each mount would open the journal to the group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: engine
          image: eegscreen
          args: [run, --manual]
          env:
            - name: EEGSCREEN_NODE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['eegscreen/room']"}}
            - {name: EEGSCREEN_CONFIG, value: /etc/eegscreen/engine.toml}
            - {name: EEGSCREEN_MQTT, value: "mqtts://broker.eegscreen.svc:8883"}
            - {name: EEGSCREEN_MQTT_USERNAME, value: $(EEGSCREEN_NODE)}
            - {name: EEGSCREEN_MQTT_PASSWORD_FILE, value: /run/secrets/mqtt_password}
            - {name: EEGSCREEN_MQTT_CA_FILE, value: /run/secrets/broker/tls.crt}
            # With no token, this serves health and metrics, and refuses the rest.
            - {name: EEGSCREEN_HTTP, value: "0.0.0.0:9750"}
          ports: [{name: http, containerPort: 9750}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:  # no limit on CPU, since throttling would delay windows
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: journal, mountPath: /var/lib/eegscreen}
            - {name: config, mountPath: /etc/eegscreen}
            - {name: passwords, mountPath: /run/secrets/mqtt_password, subPathExpr: $(EEGSCREEN_NODE)}  # its own alone
            - {name: certificate, mountPath: /run/secrets/broker}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: engine}}
        - {name: passwords, secret: {secretName: mqtt-passwords}}
        - {name: certificate, secret: {secretName: broker-tls, items: [{key: tls.crt, path: tls.crt}]}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: journal}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 5Gi}}
