apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # Service links would add variables such as NEUSE_SCORER_PORT, which look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40 # NEUSE_DRAIN_SECONDS is 25
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: neuse
          env:
            - name: NEUSE_TOKEN
              valueFrom:
                secretKeyRef: {name: neuse, key: NEUSE_TOKEN}
            - name: NEUSE_METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: neuse, key: NEUSE_METRICS_TOKEN, optional: true}
            - {name: NEUSE_PROBE_ADDRESS, value: "0.0.0.0:7460"}
            - {name: NEUSE_METRICS_ADDRESS, value: "0.0.0.0:7470"}
          ports:
            - {name: probes, containerPort: 7460}
            - {name: metrics, containerPort: 7470}
          startupProbe:
            grpc: {port: 7460, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            grpc: {port: 7460, service: liveness}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          # Waits for the model, however long its download takes.
          readinessProbe:
            grpc: {port: 7460}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
