apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volumes.yaml
  - raycluster.yaml
  - daemon.yaml
  - networkpolicy.yaml
images:
  - name: ccdd-cluster
    newName: registry.example.com/ccdd-cluster
    newTag: 0.1.0
configMapGenerator:
  - name: ccdd-feeds
    files: [feeds-0.toml, feeds-1.toml]
generatorOptions:
  disableNameSuffixHash: true
