# All four services, one replica each. Each folder also deploys alone. The Secret "neuse" must hold NEUSE_TOKEN.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scorer, checker, generator, orchestrator]
