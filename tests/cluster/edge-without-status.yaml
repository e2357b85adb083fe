# It names the Service's port, where it should name the pod's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: stock, namespace: edge}
spec:
  podSelector: {matchLabels: {app: stock}}
  ingress:
    - {from: [{podSelector: {matchLabels: {app: front}}}], ports: [{port: 80}]}
    - {from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [audit, backup]}]}}]}
---
apiVersion: v1
kind: Service
metadata: {name: guard, namespace: edge}
spec: {ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: guard-1, namespace: edge, labels: {kubernetes.io/service-name: guard}}
addressType: IPv4
endpoints: [{addresses: [10.244.0.9], conditions: {ready: false}}]
ports: [{port: 443}]
---
# It covers a kind that does not exist, so the API server never calls it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: check.guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: edge, name: guard}}
    rules: [{apiGroups: [unserved.example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
