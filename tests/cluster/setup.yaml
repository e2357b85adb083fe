# What namespace.yaml and healthy.yaml need, and accounts that can read only inside their namespace.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: pod-reader, namespace: shop}}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: local-ssd}
    provisioner: kubernetes.io/no-provisioner
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: pod-reader, namespace: shop}
    rules:
      - {apiGroups: [apps, batch, autoscaling], resources: ["*"], verbs: [get, list]}
      - apiGroups: [""]
        resources: [pods, pods/log, events, services, endpoints, persistentvolumeclaims, resourcequotas, serviceaccounts]
        verbs: [get, list]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: pod-reader, namespace: shop}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pod-reader}
    subjects: [{kind: ServiceAccount, name: pod-reader, namespace: shop}]
  - {apiVersion: v1, kind: Namespace, metadata: {name: blog}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: blog}}
  # The rules of the `view` role, which stays empty without a controller manager to aggregate them.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: viewer, namespace: blog}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:aggregate-to-view"}
    subjects: [{kind: ServiceAccount, name: default, namespace: blog}]
  # It holds no webhook, so the API server calls nothing.
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: none}}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: open, namespace: blog}
    spec: {podSelector: {}, ingress: [{}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: pages-1, namespace: blog, labels: {kubernetes.io/service-name: pages}}
    addressType: IPv4
    endpoints: [{addresses: [10.244.0.9], conditions: {ready: true}}]
    ports: [{port: 8080}]
  - apiVersion: apps/v1
    kind: ControllerRevision
    metadata: {name: pages-1, namespace: blog}
    revision: 1
    data: {spec: {template: {spec: {containers: [{name: app, args: [--password, hunter2]}]}}}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: databases.db.example.com
    spec:
      group: db.example.com
      scope: Namespaced
      names: {plural: databases, kind: Database}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: httproutes.gateway.networking.k8s.io
      annotations: {api-approved.kubernetes.io: "unapproved, a stand-in for tests"}
    spec:
      group: gateway.networking.k8s.io
      scope: Namespaced
      names: {plural: httproutes, kind: HTTPRoute}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
