apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  selector: {app.kubernetes.io/name: eegscreen-broker}
  ports: [{name: mqtts, port: 8883}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
spec:
  serviceName: broker
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eegscreen-broker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eegscreen-broker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1883
        runAsGroup: 1883
        fsGroup: 1883
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: broker
          image: eclipse-mosquitto:2.0.22
          command: [sh, /mosquitto/config/start]
          ports: [{name: mqtts, containerPort: 8883}]
          readinessProbe: {tcpSocket: {port: mqtts}}
          livenessProbe: {tcpSocket: {port: mqtts}, periodSeconds: 30}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /mosquitto/data}
            - {name: config, mountPath: /mosquitto/config}
            - {name: listeners, mountPath: /mosquitto/listeners}
            - {name: passwords, mountPath: /mosquitto/passwords}
            - {name: tls, mountPath: /mosquitto/tls}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: broker-config}}
        - {name: listeners, configMap: {name: broker-listeners}}
        - {name: passwords, secret: {secretName: mqtt-passwords}}
        - {name: tls, secret: {secretName: broker-tls}}
        - {name: tmp, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 2Gi}}
