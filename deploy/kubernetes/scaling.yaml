# One more worker for each 200,000 messages of lag. The lag comes from Prometheus, so KEDA needs no
# Kafka account. Workers beyond the number of input partitions stand by.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamids-worker
spec:
  scaleTargetRef:
    name: streamids-worker
  minReplicaCount: 2
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 1800
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(streamids_lag)
        threshold: "200000"
