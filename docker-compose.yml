# A whole deployment on one machine, fed with synthetic traffic:
#   export STREAMIDS_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build              # the triage page is at http://127.0.0.1:8420
#   docker compose --profile monitoring up # adds Prometheus (:9090) and Grafana (:3000)
#   STREAMIDS_TO=URL docker compose --profile notify up  # adds notifications (docs/notify.md)
name: streamids

x-streamids: &streamids
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    STREAMIDS_BROKER: kafka:29092
  depends_on:
    topics:
      condition: service_completed_successfully

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:29092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Kafka's defaults want three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:29092"]
      interval: 10s
      timeout: 20s
      retries: 12

  topics:
    <<: *streamids
    command: [topics, --partitions, "2"]
    depends_on:
      kafka:
        condition: service_healthy

  worker:
    <<: *streamids
    command: [worker]
    restart: unless-stopped
    deploy:
      replicas: 2
    environment:
      <<: *settings
      STREAMIDS_MONITOR_HOST: 0.0.0.0
      STREAMIDS_LOG_FORMAT: json

  console:
    <<: *streamids
    command: [console]
    ports: ["127.0.0.1:8420:8420"]
    environment:
      <<: *settings
      STREAMIDS_HOST: 0.0.0.0
      # Taken from your shell. There is no default, and the console will not start without it.
      STREAMIDS_TOKEN:

  notify:
    <<: *streamids
    command: [notify]
    profiles: [notify]
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      <<: *settings
      STREAMIDS_CONSOLE_URL: http://127.0.0.1:8420
      # Taken from your shell.
      STREAMIDS_TO:

  replay:
    <<: *streamids
    entrypoint: [sh, -c]
    command: ["streamids generate - | streamids replay - --rate 1000"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/streamids.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/streamids.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/streamids.json:ro
    environment:
      # Read-only, with no account and so no password.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer

volumes:
  kafka:
