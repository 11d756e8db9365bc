apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml, network-policy.yaml]
components: [../../components/pod]
labels:
  - pairs: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
    includeTemplates: true
