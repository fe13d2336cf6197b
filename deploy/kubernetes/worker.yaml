apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentiq-worker
  labels: &labels {app.kubernetes.io/name: sentiq, app.kubernetes.io/component: worker}
spec:
  # KEDA sets the number of replicas. Without KEDA there is one.
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0} # an old worker stops only once a new one is ready
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9750"}
    spec:
      terminationGracePeriodSeconds: 120 # time to commit the current batch
      enableServiceLinks: false # a Service named sentiq-metrics would set SENTIQ_METRICS_PORT
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Pods take turns under a lock, and all but the first find nothing to do.
        - name: migrate
          image: sentiq-cpu
          args: [migrate]
          env:
            - &db
              name: SENTIQ_DB
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_DB}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: worker
          image: sentiq-cpu
          args: [run]
          envFrom:
            - configMapRef: {name: sentiq}
          env:
            - *db
            - name: SENTIQ_REDIS
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_REDIS}
          ports:
            - {name: metrics, containerPort: 9750}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          # Only /healthz restarts a pod. A restart does not help when Redis or the database is down.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext: *confined
          volumeMounts:
            - {name: cache, mountPath: /var/cache/sentiq}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
