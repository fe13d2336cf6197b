# Mounts the claim sentiq-models at /models in every worker. Any other kind of volume can take its place.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: sentiq-worker}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: models, persistentVolumeClaim: {claimName: sentiq-models, readOnly: true}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: models, mountPath: /models, readOnly: true}
