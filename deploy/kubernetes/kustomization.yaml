apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - statefulset.yaml
images:
  - name: ccdd
    newName: registry.example.com/ccdd
    newTag: 0.1.0
configMapGenerator:
  - name: ccdd
    files: [ccdd.toml]
# With a fixed name, a change of feeds does not restart the pod. Send SIGHUP instead.
generatorOptions:
  disableNameSuffixHash: true
