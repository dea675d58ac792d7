#!/bin/sh
# Usage: install-servers.sh VENV. Succeeds if nats-server and Postgres are there, or can be installed.
set -eu
PATH=$PATH:/usr/sbin:$PWD/$1/bin

has_nats() { command -v nats-server >/dev/null; }
has_postgres() { command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

if has_nats && has_postgres; then
  exit
elif command -v brew >/dev/null; then
  has_nats || brew install nats-server
  has_postgres || { brew install postgresql@17 && brew link postgresql@17; }
elif command -v apt-get >/dev/null; then
  as_root apt-get update -qq || true
  has_postgres || as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
  # Unpacked and not installed, since the package would start a server that is open to the network.
  has_nats || (cd "$1" && apt-get download -qq nats-server && dpkg -x nats-server_*.deb nats-server \
    && mv nats-server/usr/*bin/nats-server bin && rm -r nats-server nats-server_*.deb)
fi
has_nats && has_postgres
