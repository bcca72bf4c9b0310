apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamids-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: streamids-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamids-worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9420"}
    spec:
      automountServiceAccountToken: false
      # A service called streamids would otherwise set STREAMIDS_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streamids
          args: [worker]
          envFrom:
            - configMapRef: {name: streamids}
            - secretRef: {name: streamids-kafka, optional: true}
          env:
            - {name: STREAMIDS_MONITOR_HOST, value: 0.0.0.0}
            - {name: STREAMIDS_MONITOR_PORT, value: "9420"}
            # Polars would otherwise start a thread for each of the node's cores.
            - {name: POLARS_MAX_THREADS, value: "1"}
          ports:
            - {name: http, containerPort: 9420}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            # 512Mi of each is for the profiles, which any worker may be given: see --profile-memory.
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/streamids/tls, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 512Mi}
        - name: tls
          secret: {secretName: streamids-tls, optional: true, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamids-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: streamids-worker}
