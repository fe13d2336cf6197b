apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentiq-worker
spec:
  # A rollout needs one spare GPU. If you have none, uncomment the next line. Each old pod then stops before its
  # replacement starts, so with one worker, reviews wait in the queue meanwhile.
  # strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      initContainers:
        - name: migrate
          image: sentiq-cuda # the same as the worker's, so that the node downloads only one image
      containers:
        - name: worker
          image: sentiq-cuda
          args: [run, --gpu, "0"] # the pod sees only its own GPU
          resources:
            limits: {nvidia.com/gpu: 1}
