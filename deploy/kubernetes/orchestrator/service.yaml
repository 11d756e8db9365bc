apiVersion: v1
kind: Service
metadata:
  name: neuse-orchestrator
spec:
  # Headless, so that callers balance each call over the pods. A cluster IP would pin a caller to one pod.
  clusterIP: None
  selector: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
  ports:
    - {name: grpc, port: 7450, appProtocol: grpc}
    - {name: metrics, port: 7470}
