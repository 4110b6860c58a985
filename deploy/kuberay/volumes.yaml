# The videos, and the small folder that describes the shards. Every pod mounts it under the same path.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ccdd-shared
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Ti
---
# The shards. LMDB needs block storage, never a network's file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ccdd-shards-a
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests:
      storage: 200Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ccdd-shards-b
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests:
      storage: 200Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ccdd-shards-c
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests:
      storage: 200Gi
