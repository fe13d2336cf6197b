# The HTTP service, as a front for the workers. It loads no model and keeps no state.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentiq-serve
  labels: &labels {app.kubernetes.io/name: sentiq, app.kubernetes.io/component: serve}
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9747"}
    spec:
      terminationGracePeriodSeconds: 60 # time to answer the requests in hand
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: sentiq-cpu
          args: [serve, --host, 0.0.0.0, --metrics-port, "9747"]
          envFrom:
            - configMapRef: {name: sentiq}
          env:
            - name: SENTIQ_REDIS
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_REDIS}
            - name: SENTIQ_TOKEN
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_TOKEN}
          ports:
            - {name: http, containerPort: 8750}
            - {name: metrics, containerPort: 9747}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A new pod gets requests once it reaches Redis, even if no worker runs. It then stays in the Service
          # through an outage of Redis, so that callers get 503 with Retry-After, and not a refused connection.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 1000000
          lifecycle:
            preStop: # requests go on arriving until every node knows that the pod is stopping
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: sentiq-serve
  labels: &labels {app.kubernetes.io/name: sentiq, app.kubernetes.io/component: serve}
spec:
  selector: *labels
  ports:
    - {name: http, port: 8750, targetPort: http}
