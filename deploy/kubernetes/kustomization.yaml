# Runs on CPUs. For GPUs, apply deploy/kubernetes-gpu instead. docs/deploy.md lists the Secrets that it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - worker.yaml
  - monitor.yaml
  - serve.yaml # remove it if nobody calls sentiq over HTTP
  - sync.yaml # remove it if you have no table to keep labelled
  - scaling.yaml # needs KEDA; without this line, one worker runs

# To use your own model, uncomment this line and set SENTIQ_MODEL to its folder, such as /models/shop-1.
# components: [own-model]

images: # replace this with the name that you pushed
  - {name: sentiq-cpu, newName: registry.example/sentiq-cpu, newTag: 0.1.0}

configMapGenerator: # a change here restarts the pods
  - name: sentiq
    literals:
      - SENTIQ_QUEUE=sentiq # scaling.yaml names it too
      - SENTIQ_MODEL=transformer
      - SENTIQ_THREADS=2 # otherwise torch starts a thread for each of the node's cores
