apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: neuse-checker
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: checker}
  policyTypes: [Ingress, Egress] # it calls nothing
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
