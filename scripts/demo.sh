#!/usr/bin/env bash
# Runs a demo on the bundled recordings, in a temporary HOME that is removed on exit.
set -euo pipefail
binary=$1
root=$(cd "$(dirname "$0")/.." && pwd)
home=$(mktemp -d "${TMPDIR:-/tmp}/transcript-lake-demo.XXXXXX")
trap 'rm -rf "$home"' EXIT

for recording in claude/{tools,subagent,fork,interrupted,compact}-2.1.358 codex/{tools,subagent,killed}-0.177.4 \
  {copilot,droid,gemini,kimi,omp,opencode,pi,qwen}/tools; do
  cp -R "$root/tests/data/recordings/$recording/home/." "$home"
done

# Add a prompt that contains a fake credential, to demonstrate masking.
key=$(od -An -N18 -tx1 /dev/urandom | tr -d ' \n')
printf '{"type":"user","uuid":"%s","timestamp":"%s","cwd":"/home/dev/shop","message":{"content":"%s"}}\n' \
  demo-prompt "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "Deploy the shop with GITHUB_TOKEN=ghp_$key please." \
  >"$home/.claude/projects/-home-dev-shop/pasted-secret.jsonl"

isolated_env=(env -i HOME="$home" PATH="$PATH" TERM="${TERM:-dumb}" TZ="${TZ:-UTC}"
  DISPLAY="${DISPLAY:-}" WAYLAND_DISPLAY="${WAYLAND_DISPLAY:-}")

run_command() {
  printf '\n$ transcript-lake'
  for argument; do [[ $argument == *' '* ]] && printf ' "%s"' "$argument" || printf ' %s' "$argument"; done
  printf '\n'
  "${isolated_env[@]}" "$binary" "$@"
}

run_command backfill
run_command sessions --limit 8
run_command search 'raise tea' --limit 3
run_command show pasted
run_command secrets
run_command sessions --interrupted
run_command cost --by runtime
run_command query 'SELECT tool_name, count(*) AS calls FROM tool_calls GROUP BY ALL ORDER BY calls DESC LIMIT 5'

printf '\nThe stream and the page now run on %s until you press Ctrl-C.\n' "$home"
"${isolated_env[@]}" "$root/scripts/stream-and-serve.sh" "$binary" &
child_pid=$!
trap 'kill "$child_pid" 2>/dev/null; wait "$child_pid"' INT TERM
wait "$child_pid" || true
