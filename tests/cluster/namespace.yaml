# The namespace that tests/cluster/run breaks. No controller or kubelet runs, so the script also applies each status.
# Unrelated faults: `web` crashes on a bad flag, the claim `uploads` outgrows the only volume, and the Service `cart`
# aims at a port that its pod does not serve.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "registry.example.com/web:2.1", env: [{name: SESSION_SALT, value: hunter2}]}
status: {replicas: 1, unavailableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d4b9c8f6-x2k4p
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d4b9c8f6, uid: "1", controller: true}]
spec:
  nodeName: node-1
  containers:
    - {name: app, image: "registry.example.com/web:2.1", env: [{name: SESSION_SALT, value: hunter2}]}
status:
  phase: Running
  containerStatuses:
    - name: app
      image: registry.example.com/web:2.1
      imageID: ""
      ready: false
      restartCount: 6
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {reason: Error, exitCode: 2}}
---
apiVersion: v1
kind: Pod
metadata: {name: cart-0, namespace: shop, labels: {app: cart}}
spec:
  nodeName: node-1
  containers:
    - name: app
      image: registry.example.com/cart:1.4
      ports: [{containerPort: 7070}]
      readinessProbe: {tcpSocket: {port: 7070}}
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
  containerStatuses:
    - {name: app, image: "registry.example.com/cart:1.4", imageID: "", ready: true, restartCount: 0, state: {running: {}}}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec:
  selector: {app: cart}
  ports: [{port: 7070, targetPort: 7007}]
status: {}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ssd-1}
spec:
  storageClassName: local-ssd
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /mnt/ssd-1}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads, namespace: shop}
spec:
  storageClassName: local-ssd
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Gi}}
status: {phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {name: thumbnailer, namespace: shop}
spec:
  containers: [{name: app, image: "registry.example.com/thumbnailer:3.0"}]
  volumes: [{name: uploads, persistentVolumeClaim: {claimName: uploads}}]
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: "False"
      reason: Unschedulable
      message: "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
