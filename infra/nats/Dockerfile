# The official image runs as root, and a new volume takes its owner from the image.
ARG NATS_IMAGE=nats:2.12-alpine
FROM ${NATS_IMAGE}
RUN mkdir /var/lib/jetstream && chown 10001:10001 /var/lib/jetstream
COPY --chown=10001 nats.conf /etc/nats/nats.conf
USER 10001:10001
# Port 4222 (107E) listens (0A) only once the streams are recovered. This needs no HTTP client and no monitoring port.
HEALTHCHECK --interval=2s --start-period=60s CMD cat /proc/net/tcp* | grep -q ':107E [0:]* 0A'
ENTRYPOINT ["nats-server", "--config", "/etc/nats/nats.conf"]
