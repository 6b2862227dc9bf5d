# Set the region and the image, edit config.toml, then:
#   kubectl create secret generic tokbeat-keys --from-env-file=keys.env
#   kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      region: eu-west
    includeTemplates: true
images:
  - name: tokbeat
    newName: tokbeat # where you pushed it
    newTag: v1.0.0
resources:
  - kubernetes/deployment.yaml
  - kubernetes/cronjob.yaml
# The name carries a hash, so a changed config restarts the probe.
configMapGenerator:
  - name: tokbeat
    files: [config.toml]
