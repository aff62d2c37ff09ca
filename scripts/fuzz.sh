#!/bin/sh
# Usage: scripts/fuzz.sh TIME [PATTERN]
#
# Runs each fuzz target, or each whose name matches PATTERN, for TIME.
set -eu
cd "$(dirname "$0")/.."
time=${1:?give a time for each target, such as 30s}

# The listing gives a package's targets, then "ok PACKAGE".
listing=$(go test -list "${2:-^Fuzz}" ./...)
targets=$(echo "$listing" | awk '/^Fuzz/ { names[++n] = $1 } /^ok/ { for (; n > 0; n--) print $2, names[n] }')
if [ -z "$targets" ]; then
	echo "No fuzz target matches ${2:-^Fuzz}" >&2
	exit 1
fi
echo "$targets" | while read -r package target; do
	echo "== $package $target"
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 1s "$package"
done
