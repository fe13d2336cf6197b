# Everything in deploy/kubernetes, with one GPU for each worker. Needs NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
patches:
  - path: worker.yaml

images: # replace this with the name that you pushed
  - {name: sentiq-cuda, newName: registry.example/sentiq-cuda, newTag: 0.1.0}
