apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ccdd
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams:
      include-dashboard: "false"
      num-cpus: "0"
      node-manager-port: "6380"
    template:
      metadata: &member
        labels:
          app.kubernetes.io/part-of: ccdd-cluster
      spec:
        automountServiceAccountToken: false
        securityContext: &unprivileged
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile:
            type: RuntimeDefault
        containers:
          - name: ray
            image: ccdd-cluster
            env: &token
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: ccdd-ray, key: token}
            securityContext: &confined
              allowPrivilegeEscalation: false
              capabilities:
                drop: [ALL]
            # KubeRay's own probes need wget and Ray's dashboard agent.
            livenessProbe: &listening
              tcpSocket: {port: 6380}
              initialDelaySeconds: 20
              failureThreshold: 6
            readinessProbe: *listening
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {memory: 8Gi}
            volumeMounts: &mounts
              - {name: shared, mountPath: /shared}
        volumes: &shared
          - name: shared
            persistentVolumeClaim: {claimName: ccdd-shared}
  workerGroupSpecs:
    # These decode, for `add --ray` and `scan --ray`. They hold nothing, so any number will do.
    - groupName: decoders
      replicas: 4
      minReplicas: 0
      maxReplicas: 100
      rayStartParams:
        num-cpus: "8"
        node-manager-port: "6380"
        object-store-memory: "2000000000"
      template:
        metadata: *member
        spec:
          automountServiceAccountToken: false
          securityContext: *unprivileged
          containers:
            - name: ray
              image: ccdd-cluster
              env: *token
              securityContext: *confined
              livenessProbe: *listening
              readinessProbe: *listening
              resources:
                requests: {cpu: "8", memory: 12Gi}
                limits: {memory: 12Gi}
              volumeMounts: *mounts
          volumes: *shared
    # A group of one for each disk, so that a replaced pod comes back with the same name and shards.
    - groupName: shards-a
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        labels: ccdd-node=a
        num-cpus: "0"
        node-manager-port: "6380"
        object-store-memory: "2000000000"
      template:
        metadata: *member
        spec:
          automountServiceAccountToken: false
          securityContext: *unprivileged
          containers: &holder
            - name: ray
              image: ccdd-cluster
              env: *token
              securityContext: *confined
              livenessProbe: *listening
              readinessProbe: *listening
              resources:
                requests: {cpu: "8", memory: 32Gi}
                limits: {memory: 32Gi}
              volumeMounts:
                - {name: shards, mountPath: /shards}
          volumes:
            - name: shards
              persistentVolumeClaim: {claimName: ccdd-shards-a}
    - groupName: shards-b
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        labels: ccdd-node=b
        num-cpus: "0"
        node-manager-port: "6380"
        object-store-memory: "2000000000"
      template:
        metadata: *member
        spec:
          automountServiceAccountToken: false
          securityContext: *unprivileged
          containers: *holder
          volumes:
            - name: shards
              persistentVolumeClaim: {claimName: ccdd-shards-b}
    - groupName: shards-c
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        labels: ccdd-node=c
        num-cpus: "0"
        node-manager-port: "6380"
        object-store-memory: "2000000000"
      template:
        metadata: *member
        spec:
          automountServiceAccountToken: false
          securityContext: *unprivileged
          containers: *holder
          volumes:
            - name: shards
              persistentVolumeClaim: {claimName: ccdd-shards-c}
