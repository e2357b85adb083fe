# A namespace whose pods are well, with faults in the kinds that carry its traffic. The rest is in edge-without-status.yaml.
apiVersion: v1
kind: Pod
metadata: {name: front-0, namespace: edge, labels: {app: front}}
spec:
  nodeName: node-1
  containers: [{name: app, image: "registry.example.com/front:1.0"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
  containerStatuses:
    - {name: app, image: "registry.example.com/front:1.0", imageID: "", ready: true, restartCount: 0, state: {running: {}}}
---
apiVersion: v1
kind: Pod
metadata: {name: stock-0, namespace: edge, labels: {app: stock}}
spec:
  nodeName: node-1
  containers: [{name: app, image: "registry.example.com/stock:1.0", ports: [{containerPort: 8080}]}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
  containerStatuses:
    - {name: app, image: "registry.example.com/stock:1.0", imageID: "", ready: true, restartCount: 0, state: {running: {}}}
---
# Its load balancer is only seconds old, which is no fault.
apiVersion: v1
kind: Service
metadata: {name: stock, namespace: edge}
spec:
  type: LoadBalancer
  clusterIP: 10.96.0.77
  selector: {app: stock}
  ports: [{name: http, port: 80, targetPort: 8080}]
status: {}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: edge}
spec:
  rules:
    - host: store.example.com
      http:
        paths:
          - {path: /stock, pathType: Prefix, backend: {service: {name: stock, port: {name: http}}}}
          - {path: /old, pathType: Prefix, backend: {service: {name: retired, port: {number: 80}}}}
status: {}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store, namespace: edge}
spec:
  rules: [{backendRefs: [{name: stock, port: 80}, {name: stock, port: 8080}]}]
status: {parents: []}
---
# No node is being drained, so it is no fault.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: stock, namespace: edge}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: stock}}
status: {currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0, expectedPods: 1}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: stock, namespace: edge}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: stock}
  minReplicas: 1
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
status:
  currentReplicas: 2
  desiredReplicas: 2
  currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 190, averageValue: 190m}}}]
  conditions:
    - {type: ScalingLimited, status: "True", reason: TooManyReplicas, lastTransitionTime: "2020-01-01T00:00:00Z"}
