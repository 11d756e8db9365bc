apiVersion: apps/v1
kind: Deployment
metadata:
  name: neuse-checker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: checker}
  template:
    spec:
      containers:
        - name: neuse
          image: neuse-checker:0.2.0
          command: [neuse, serve, checker]
          env:
            - {name: NEUSE_LISTEN, value: "0.0.0.0:7452"}
          envFrom:
            - secretRef: {name: neuse-checker, optional: true}
          ports:
            - {name: grpc, containerPort: 7452}
          resources:
            requests: {cpu: "500m", memory: 512Mi}
            limits: {memory: 2Gi}
