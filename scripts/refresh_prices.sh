#!/bin/sh
# Rewrites data/prices.tsv from genai-prices data and scripts/extra_prices.tsv, with the program's own converter.
# usage: scripts/refresh_prices.sh [FILE|URL]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
table=$root/data/prices.tsv
program=$root/build/debug/bin/transcript-lake
scratch=$(mktemp -d)
cp "$table" "$scratch/result.tsv"
# If a step fails, this restores the previous table.
trap 'cp "$scratch/result.tsv" "$table"; rm -rf "$scratch"' EXIT

# With only the extra prices built in, the export has nothing from the previous table.
cp "$root/scripts/extra_prices.tsv" "$table"
"$root/dev" --debug build --target transcript-lake
XDG_CONFIG_HOME=$scratch "$program" prices update "$@"
XDG_CONFIG_HOME=$scratch "$program" prices export >"$scratch/export.tsv"
mv "$scratch/export.tsv" "$scratch/result.tsv"
