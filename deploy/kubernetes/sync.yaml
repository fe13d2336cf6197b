# Keeps one table labelled. For another table, copy this file, and replace sentiq-sync everywhere in the copy.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentiq-sync
  labels: &labels
    app.kubernetes.io/name: sentiq
    app.kubernetes.io/component: sync
    app.kubernetes.io/instance: sentiq-sync
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  strategy: {type: Recreate} # a second pod would only repeat the first one's work
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9748"}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sync
          image: sentiq-cpu
          args: [sync, --every, "30", --metrics-port, "9748"]
          envFrom:
            - configMapRef: {name: sentiq}
            - secretRef: {name: sentiq-sync} # SENTIQ_SOURCE, SENTIQ_TABLE and any other option of the table
          env:
            - name: SENTIQ_DB
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_DB}
            - name: SENTIQ_REDIS
              valueFrom:
                secretKeyRef: {name: sentiq, key: SENTIQ_REDIS}
          ports:
            - {name: metrics, containerPort: 9748}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp} # a full pass keeps the table's ids here
      volumes:
        - {name: tmp, emptyDir: {}}
