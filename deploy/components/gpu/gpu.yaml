apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: neuse
          resources:
            requests: {memory: 8Gi}
            limits: {memory: 24Gi, nvidia.com/gpu: 1}
