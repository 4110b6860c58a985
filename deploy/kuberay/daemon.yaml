# Daemon N watches the feeds of feeds-N.toml, and has a journal of its own. All search the same shards.
apiVersion: v1
kind: Service
metadata:
  name: ccdd
spec:
  clusterIP: None
  # A daemon that is not ready must still be scraped.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: ccdd
  ports:
    - {name: http, port: 9480}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ccdd
spec:
  replicas: 2
  serviceName: ccdd
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: ccdd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ccdd
        app.kubernetes.io/part-of: ccdd-cluster
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ccdd
          image: ccdd-cluster
          # Ray's clients run on its nodes. This one offers no cores, which are the feeds'.
          command:
            - sh
            - -c
            - >-
              ray start --address=ccdd-head-svc:6379 --num-cpus=0 --object-store-memory=200000000
              && exec ccdd serve /shared/index --config "/etc/ccdd/feeds-${HOSTNAME##*-}.toml"
              --listen 0.0.0.0:9480
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: ccdd-ray, key: token}
          envFrom:
            - secretRef:
                name: ccdd
          ports:
            - {name: http, containerPort: 9480}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 24Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/ccdd}
            - {name: shared, mountPath: /shared}
            - {name: feeds, mountPath: /etc/ccdd, readOnly: true}
            - {name: objects, mountPath: /dev/shm}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: ccdd-shared}
        - name: feeds
          configMap: {name: ccdd-feeds}
        - name: objects
          emptyDir: {medium: Memory}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
