apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: neuse-generator
spec:
  template:
    spec:
      containers:
        - name: neuse
          resources:
            requests: {cpu: "4", memory: 48Gi}
            limits: {memory: 64Gi}
