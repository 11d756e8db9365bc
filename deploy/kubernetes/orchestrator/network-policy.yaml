apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: neuse-orchestrator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {neuse-client: "true"}
        - namespaceSelector:
            matchLabels: {neuse-client: "true"}
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {neuse-monitoring: "true"}
