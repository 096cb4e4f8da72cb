# kubectl apply -k deploy/manifests
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - fairlead.yaml
images:
  - name: fairlead
    newName: fairlead  # Where you pushed the image.
  - name: registry.k8s.io/kube-scheduler
    newTag: v1.34.3  # Your cluster's version.
