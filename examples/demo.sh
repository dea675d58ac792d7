#!/bin/sh
# Compresses the outputs in this folder, gets a part of one back, and prints the summary.
# It works in a scratch home, so your own statistics are left alone.
set -eu
cd "$(dirname "$0")"
HOME=$(mktemp -d)
trap 'rm -r "$HOME"' EXIT
export TOKENLESS_DATA_DIR="$HOME/.tokenless" TOKENLESS_SLS_ENABLED=0

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show tokenless filter ruff-report.json
show tokenless filter access.log
show tokenless filter pytest-failure.txt --command 'pytest -v' --exit-code 1 | tee "$HOME/view"

hash=$(sed -n 's/.*tokenless retrieve \([0-9a-f]*\).*/\1/p' "$HOME/view")
show tokenless retrieve "$hash" --grep 'refund.*999-CH'
show tokenless stats summary
