#!/bin/sh
# Usage: run.sh VENV [PYTEST ARGUMENTS]. Runs the tests against the best servers that this machine can offer.
set -eu
venv=$1
shift
PATH=$PATH:/usr/sbin:$PWD/$venv/bin

has_nats() { command -v nats-server >/dev/null; }
has_postgres() { command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

install_servers() {
  if command -v brew >/dev/null; then
    has_nats || brew install nats-server
    has_postgres || { brew install postgresql@17 && brew link postgresql@17; }
  elif command -v apt-get >/dev/null; then
    as_root apt-get update -qq
    has_postgres || as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
    # Unpacked and not installed, since the package would start a server that is open to the network.
    has_nats || (cd "$venv" && apt-get download -qq nats-server && dpkg -x nats-server_*.deb nats-server \
      && mv nats-server/usr/*bin/nats-server bin && rm -r nats-server nats-server_*.deb)
  fi
}

if docker info >/dev/null 2>&1; then
  DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
  export DOCKER_HOST
  exec "$venv/bin/pytest" "$@"
fi

{ has_nats && has_postgres; } || install_servers || true
if has_nats && has_postgres; then
  left_out="the compose tests were left out, and the others used local nats-server and Postgres processes"
else
  left_out="the compose tests were left out, as were those that need nats-server and Postgres, which could not be installed"
  set -- --ignore tests/suite "$@"
fi
trap 'echo "No Docker engine answers: $left_out."' EXIT
"$venv/bin/pytest" "$@"
