# Start with `make up`, which first writes the credentials. The settings are in .env: see docs/suite.md.
name: tokenless

include:
  - infra/tracing/compose.yml

x-container: &container
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

x-service: &service
  <<: *container
  image: ${COMPOSE_PROJECT_NAME}-service
  pull_policy: never
  depends_on:
    setup: {condition: service_completed_successfully}
  networks: [default, database]
  volumes:
    - &ca ./var/secrets/ca:/ca:ro,z

x-environment: &environment
  TOKENLESS_NATS_CA: ${NATS_CA:-${TLS:+/ca/ca.pem}}
  OTEL_BSP_SCHEDULE_DELAY:
  OTEL_EXPORTER_OTLP_CERTIFICATE:
  OTEL_EXPORTER_OTLP_COMPRESSION:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_EXPORTER_OTLP_TRACES_HEADERS:
  OTEL_RESOURCE_ATTRIBUTES:
  OTEL_SDK_DISABLED:
  OTEL_TRACES_EXPORTER:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:

services:
  nats:
    <<: *container
    profiles: [nats]
    build:
      context: infra/nats
      args: [NATS_IMAGE]
    environment: [TLS] # so that a change makes the container anew
    ports: ["${BIND:-127.0.0.1}:${NATS_PORT:-4222}:4222"]
    volumes:
      - nats:/var/lib/jetstream
      - ./var/secrets/nats:/etc/nats/generated:ro,z
      - &tls ./var/secrets/tls:/tls:ro,z

  postgres:
    <<: *container
    profiles: [postgres]
    image: ${POSTGRES_IMAGE:-postgres:17}
    user: postgres
    # The detail of an error may quote a row, and the stash's rows are tool output.
    command: postgres -c log_error_verbosity=terse
    environment:
      PGDATA: /var/lib/postgresql/data/pgdata
      POSTGRES_DB: tokenless
      POSTGRES_PASSWORD: ${POSTGRES_ADMIN_PASSWORD:?run make up}
    healthcheck:
      # Over TCP, because the server that initialises a new volume listens on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      start_period: 60s
    networks: [database]
    read_only: false
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]

  setup:
    <<: *service
    build:
      context: .
      dockerfile: infra/Dockerfile
      args: [PYTHON_IMAGE]
    command: setup
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      nats: {condition: service_healthy, required: false}
      postgres: {condition: service_healthy, required: false}
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://setup:${NATS_SETUP_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_POSTGRES_URL: postgresql://${POSTGRES_ADMIN:-postgres}:${POSTGRES_ADMIN_PASSWORD}@${POSTGRES_ADDRESS:-postgres/tokenless}
      POSTGRES_COMPRESSOR_PASSWORD:
      POSTGRES_GATEWAY_PASSWORD:
      POSTGRES_RECORDER_PASSWORD:
      POSTGRES_REPORT_PASSWORD:
      STREAM_MAX_BYTES:
      STREAM_REPLICAS:

  compressor:
    <<: *service
    command: compressor
    scale: ${COMPRESSORS:-1}
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://compressor:${NATS_COMPRESSOR_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_POSTGRES_URL: postgresql://tokenless_compressor:${POSTGRES_COMPRESSOR_PASSWORD}@${POSTGRES_ADDRESS:-postgres/tokenless}
      TOKENLESS_HOSTS_FILE: /tokens/hosts
      TOKENLESS_STASH_MAX_MB: ${STASH_MAX_MB:-}
      TOKENLESS_STASH_TTL_HOURS: ${STASH_TTL_HOURS:-}
    volumes:
      - *ca
      - ./var/secrets/tokens:/tokens:ro,z
      - journals:/var/lib/tokenless

  recorder:
    <<: *service
    command: recorder
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://recorder:${NATS_RECORDER_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_POSTGRES_URL: postgresql://tokenless_recorder:${POSTGRES_RECORDER_PASSWORD}@${POSTGRES_ADDRESS:-postgres/tokenless}
    ports: ["127.0.0.1:${RECORDER_PORT:-8082}:8080"]

  exporter:
    <<: *service
    command: exporter
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://exporter:${NATS_EXPORTER_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_SLS_PATH: /var/log/anolisa/sls/ops/tokenless.jsonl
    group_add: ["${SLS_GROUP}"]
    networks: [default]
    ports: ["127.0.0.1:${EXPORTER_PORT:-8083}:8080"]
    volumes:
      - *ca
      - ${SLS_FOLDER:-./var/sls}:/var/log/anolisa/sls/ops:z
      - exporter:/var/lib/tokenless

  report:
    <<: *service
    command: report
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://report:${NATS_REPORT_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_POSTGRES_URL: postgresql://tokenless_report:${POSTGRES_REPORT_PASSWORD}@${POSTGRES_ADDRESS:-postgres/tokenless}
      TOKENLESS_REPORT_TOKEN: ${REPORT_TOKEN}
      TOKENLESS_DASHBOARD_HOSTS: ${DASHBOARD_HOSTS:-}
      TOKENLESS_TRACE_URL: ${TRACE_URL:-}

  gateway:
    <<: *service
    command: gateway
    scale: ${GATEWAYS:-1}
    environment:
      <<: *environment
      TOKENLESS_NATS_URL: nats://gateway:${NATS_GATEWAY_PASSWORD}@${NATS_ADDRESS:-nats}
      TOKENLESS_POSTGRES_URL: postgresql://tokenless_gateway:${POSTGRES_GATEWAY_PASSWORD}@${POSTGRES_ADDRESS:-postgres/tokenless}
      TOKENLESS_GATEWAY_FLAGS: >-
        ${GATEWAY_FLAGS:---measure-efficiency --upstream anthropic=https://api.anthropic.com --upstream openai=https://api.openai.com}
      TOKENLESS_STASH_MAX_MB: ${STASH_MAX_MB:-}
      TOKENLESS_STASH_TTL_HOURS: ${STASH_TTL_HOURS:-}
    volumes:
      - *ca
      - gateway:/var/lib/tokenless

  proxy:
    <<: *service
    entrypoint: [python, proxy.py]
    environment: [TLS]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8001"]
    networks: [default]
    ports:
      - ${BIND:-127.0.0.1}:${COMPRESSOR_PORT:-8080}:8000
      - ${BIND:-127.0.0.1}:${REPORT_PORT:-8081}:8001
      # Not BIND: the gateway asks for no token of ours.
      - ${GATEWAY_BIND:-127.0.0.1}:${GATEWAY_PORT:-8084}:8002
    volumes: [*tls]

networks:
  database: {internal: true}

volumes:
  exporter:
  gateway:
  journals:
  nats:
  postgres:
