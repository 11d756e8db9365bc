# Replicas must share their media and their jobs, so here a pod does not start without those two settings.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [autoscalers.yaml]
patches:
  - target: {kind: StatefulSet, labelSelector: app.kubernetes.io/name=neuse}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: NEUSE_STORE_URL
          valueFrom:
            secretKeyRef: {name: neuse-store, key: NEUSE_STORE_URL}
  - target: {kind: StatefulSet, name: neuse-orchestrator}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: NEUSE_DATABASE_URL
          valueFrom:
            secretKeyRef: {name: neuse-orchestrator, key: NEUSE_DATABASE_URL}
