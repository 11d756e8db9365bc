apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: neuse-generator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: generator}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
        - podSelector:
            matchLabels: {neuse-client: "true"}
        - namespaceSelector:
            matchLabels: {neuse-client: "true"}
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {neuse-monitoring: "true"}
