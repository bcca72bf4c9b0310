apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamids-console
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: streamids-console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamids-console}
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
        - name: console
          image: streamids
          args: [console]
          envFrom:
            - configMapRef: {name: streamids}
            - secretRef: {name: streamids-kafka, optional: true}
          env:
            - {name: STREAMIDS_HOST, value: 0.0.0.0}
            - name: STREAMIDS_TOKEN
              valueFrom:
                secretKeyRef: {name: streamids-console, key: token}
          ports:
            - {name: http, containerPort: 8420}
          livenessProbe:
            httpGet: {path: /, port: http}
            initialDelaySeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1536Mi}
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
apiVersion: v1
kind: Service
metadata:
  name: streamids-console
spec:
  selector: {app.kubernetes.io/name: streamids-console}
  ports:
    - {name: http, port: 8420, targetPort: http}
