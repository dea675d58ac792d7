#!/bin/sh
# Usage: run.sh COMMAND... Runs it with no network but loopback, where the system allows that.
set -eu
PATH=$PATH:/usr/sbin
[ "$(id -u)" = 0 ] || as_root=--map-root-user
if unshare --net ${as_root:-} ip link set lo up 2>/dev/null; then
  exec unshare --net ${as_root:-} sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
echo "No network namespace is to be had: only their own settings keep the hosts offline." >&2
exec "$@"
