apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamids-notify
spec:
  # Two at once would each send every alert.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: streamids-notify}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamids-notify}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: notify
          image: streamids
          args: [notify]
          envFrom:
            - configMapRef: {name: streamids}
            - secretRef: {name: streamids-kafka, optional: true}
          env:
            - name: STREAMIDS_TO
              valueFrom:
                secretKeyRef: {name: streamids-notify, key: to}
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/streamids/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: streamids-tls, optional: true, defaultMode: 0440}
