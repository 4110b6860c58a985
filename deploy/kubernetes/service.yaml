apiVersion: v1
kind: Service
metadata:
  name: ccdd
  labels:
    app.kubernetes.io/name: ccdd
spec:
  clusterIP: None
  # Metrics and the journal are needed most when the daemon is not ready, as with a full disk.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: ccdd
  ports:
    - name: http
      port: 9480
      targetPort: http
