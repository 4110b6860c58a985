apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ccdd
  labels:
    app.kubernetes.io/name: ccdd
spec:
  # A second replica would record every airing again. Share feeds out between StatefulSets instead.
  replicas: 1
  serviceName: ccdd
  selector:
    matchLabels:
      app.kubernetes.io/name: ccdd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ccdd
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
      initContainers:
        # The daemon refuses an empty index. Fill it with `kubectl exec` in this container.
        - name: await-index
          image: ccdd
          command:
            - sh
            - -c
            - until [ -n "$(ccdd-index list /var/lib/ccdd/index --json)" ]; do sleep 10; done
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/ccdd
            - name: scratch
              mountPath: /tmp
      containers:
        - name: ccdd
          image: ccdd
          envFrom:
            - secretRef:
                name: ccdd
          ports:
            - name: http
              containerPort: 9480
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # No CPU limit: throttling would show as lag and skipped video.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext: *confined
          volumeMounts:
            - name: data
              mountPath: /var/lib/ccdd
            - name: config
              mountPath: /etc/ccdd
              readOnly: true
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: config
          configMap:
            name: ccdd
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
