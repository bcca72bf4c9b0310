# Set the image and the settings, create the secrets (docs/operations.md), then: kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - worker.yaml
  - console.yaml
  - notify.yaml
  # Needs KEDA. Without it, drop this line and set the workers' replicas yourself.
  - scaling.yaml
images:
  - name: streamids
    newName: registry.example.com/streamids
    newTag: 0.3.0
