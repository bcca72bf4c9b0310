apiVersion: v1
kind: ConfigMap
metadata:
  name: streamids
data:
  STREAMIDS_BROKER: kafka:9092
  STREAMIDS_LOG_FORMAT: json
  # STREAMIDS_TOPIC: zeek
  # STREAMIDS_TLS_CA: /etc/streamids/tls/ca.crt
