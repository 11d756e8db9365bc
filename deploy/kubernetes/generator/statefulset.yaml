# The volume holds the record of what was bought, which keeps a restart from buying it again.
# It also has room for the weights of a local video model.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: neuse-generator
spec:
  serviceName: neuse-generator
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: generator}
  template:
    spec:
      containers:
        - name: neuse
          image: neuse-generator:0.2.0
          command: [neuse, serve, generator]
          env:
            - {name: NEUSE_LISTEN, value: "0.0.0.0:7453"}
            - {name: NEUSE_HOME, value: /data/neuse}
            - {name: HF_HOME, value: /data/models}
            - name: NEUSE_REPLICA
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          envFrom:
            - secretRef: {name: neuse-store, optional: true}
            - secretRef: {name: neuse-generator, optional: true}
          ports:
            - {name: grpc, containerPort: 7453}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 150Gi}
