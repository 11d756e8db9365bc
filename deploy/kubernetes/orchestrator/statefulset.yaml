# The volume holds the jobs and their media, unless a database and a store are named.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: neuse-orchestrator
spec:
  serviceName: neuse-orchestrator
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
  template:
    spec:
      containers:
        - name: neuse
          image: neuse-orchestrator:0.2.0
          command: [neuse, serve, orchestrator]
          env:
            - {name: NEUSE_LISTEN, value: "0.0.0.0:7450"}
            - {name: NEUSE_HOME, value: /data/neuse}
            - {name: NEUSE_SCORER_ADDRESS, value: "dns:///neuse-scorer:7451"}
            - {name: NEUSE_CHECKER_ADDRESS, value: "dns:///neuse-checker:7452"}
            - {name: NEUSE_GENERATOR_ADDRESS, value: "dns:///neuse-generator:7453"}
            - name: NEUSE_EXECUTOR_ID
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: NEUSE_REPLICA
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          envFrom:
            - secretRef: {name: neuse-store, optional: true}
            - secretRef: {name: neuse-orchestrator, optional: true}
          ports:
            - {name: grpc, containerPort: 7450}
          resources:
            requests: {cpu: "250m", memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
