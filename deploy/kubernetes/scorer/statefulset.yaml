# The volumes keep the model and the cached scores over a restart.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: neuse-scorer
spec:
  serviceName: neuse-scorer
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: scorer}
  template:
    spec:
      containers:
        - name: neuse
          image: neuse-scorer:0.2.0
          command: [neuse, serve, scorer]
          env:
            - {name: NEUSE_LISTEN, value: "0.0.0.0:7451"}
            - {name: NEUSE_HOME, value: /data/neuse}
            - {name: HF_HOME, value: /models}
            - name: NEUSE_REPLICA
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          envFrom:
            - secretRef: {name: neuse-store, optional: true}
            - secretRef: {name: neuse-scorer, optional: true}
          ports:
            - {name: grpc, containerPort: 7451}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 6Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: models, mountPath: /models}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
    - metadata: {name: models}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
