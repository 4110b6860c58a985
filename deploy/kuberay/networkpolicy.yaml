# Whoever can talk to Ray can run code on every node. Only the daemons' HTTP port is open to other pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ccdd
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: ccdd-cluster
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: ccdd-cluster
    - ports:
        - port: 9480
