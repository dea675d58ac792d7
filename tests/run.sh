#!/bin/sh
# Usage: run.sh VENV [PYTEST ARGUMENTS]. Runs the tests against the best servers that this machine can offer.
set -eu
venv=$1
shift

if docker info >/dev/null 2>&1; then
  DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
  export DOCKER_HOST
  exec "$venv/bin/pytest" "$@"
fi

if sh tests/install-servers.sh "$venv"; then
  rest="the others used local nats-server and Postgres processes"
else
  rest="so were those that need nats-server or Postgres, which could not be installed"
fi
trap 'echo "No Docker engine answers: the compose tests were left out, and $rest."' EXIT
"$venv/bin/pytest" "$@"
