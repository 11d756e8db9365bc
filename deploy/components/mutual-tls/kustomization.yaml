# Every call and scrape needs a certificate as well as the token. The Secret "neuse-tls" has cert-manager's layout.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: certificates.yaml
    target: {kind: Deployment|StatefulSet, labelSelector: app.kubernetes.io/name=neuse}
