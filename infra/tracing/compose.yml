# The profile `tracing`: an OpenTelemetry collector, and Jaeger to look at what it receives.
services:
  collector:
    profiles: [tracing]
    image: otel/opentelemetry-collector:0.135.0
    restart: unless-stopped
    volumes: ["./collector.yml:/etc/otelcol/config.yaml:ro,z"]

  jaeger:
    profiles: [tracing]
    image: jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    ports: ["127.0.0.1:${JAEGER_PORT:-16686}:16686"]
