# The whole stack on one machine: docker compose -f deploy/compose.yaml up --build
name: sentuit

x-sentuit: &sentuit
  build: { context: .., dockerfile: deploy/images/Dockerfile }
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.2.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://localhost:9093,INSIDE://:9094
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9094", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  worker:
    <<: *sentuit
    stop_grace_period: 20s
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }
    environment:
      SENTUIT_KAFKA_BOOTSTRAP: kafka:9094
      SENTUIT_REDIS_URL: redis://redis:6379/0
      SENTUIT_TRACK: ${SENTUIT_TRACK:-}

  dashboard:
    <<: *sentuit
    command: [dashboard]
    ports: ["127.0.0.1:8050:8050"]
    depends_on:
      redis: { condition: service_healthy }
    environment:
      PORT: 8050
      SENTUIT_DASHBOARD_HOST: 0.0.0.0
      SENTUIT_REDIS_URL: redis://redis:6379/0

volumes:
  kafka:
  redis:
