# A namespace with nothing wrong, and the kinds that carry its traffic. Those with no status are in setup.yaml.
apiVersion: v1
kind: Pod
metadata: {name: pages-0, namespace: blog, labels: {app: pages}}
spec:
  nodeName: node-1
  containers: [{name: app, image: "registry.example.com/pages:1.0", ports: [{containerPort: 8080}]}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
  containerStatuses:
    - {name: app, image: "registry.example.com/pages:1.0", imageID: "", ready: true, restartCount: 0, state: {running: {}}}
---
apiVersion: v1
kind: Service
metadata: {name: pages, namespace: blog}
spec:
  selector: {app: pages}
  ports: [{port: 80, targetPort: 8080}]
status: {}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: pages, namespace: blog}
spec:
  defaultBackend: {service: {name: pages, port: {number: 80}}}
status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pages, namespace: blog}
spec:
  rules: [{backendRefs: [{name: pages, port: 80}]}]
status: {parents: []}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pages, namespace: blog}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: pages}}
status: {currentHealthy: 1, desiredHealthy: 0, disruptionsAllowed: 1, expectedPods: 1}
---
apiVersion: db.example.com/v1
kind: Database
metadata: {name: posts, namespace: blog}
spec: {owner: only-in-a-spec}
status: {conditions: [{type: Ready, status: "True"}]}
