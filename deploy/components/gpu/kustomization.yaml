# One NVIDIA GPU each for the scorer and the generator. A patch whose service is not deployed does nothing.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: neuse-scorer, newName: neuse-scorer-gpu}
  - {name: neuse-generator, newName: neuse-generator-gpu}
patches:
  - path: gpu.yaml
    target: {kind: StatefulSet, name: neuse-(scorer|generator)}
  - path: generator.yaml
    target: {kind: StatefulSet, name: neuse-generator}
