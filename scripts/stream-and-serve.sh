#!/usr/bin/env bash
# Runs `stream` and `serve` together, until this script receives a signal or `serve` exits.
set -uo pipefail
binary=$1

# If a service is already running a stream, this one reports that and `serve` still starts.
"$binary" stream &
stream_pid=$!
"$binary" serve --port 0 &
server_pid=$!

stop_children() { kill "$stream_pid" "$server_pid" 2>/dev/null; }
trap 'stop_children; wait; exit 0' INT TERM HUP
wait "$server_pid"
status=$?
stop_children
wait
exit "$status"
