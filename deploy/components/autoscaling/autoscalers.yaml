apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: neuse-scorer
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: neuse-scorer}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: neuse-scorer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: scorer}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: neuse-checker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: neuse-checker}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: neuse-checker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: checker}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: neuse-orchestrator
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: neuse-orchestrator}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: neuse-orchestrator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: neuse, app.kubernetes.io/component: orchestrator}
