#!/bin/sh
# Usage, as root: scripts/as-user.sh COMMAND...
#
# Runs a command in a copy of the checkout as an ordinary user, with the usual
# soft limit of 1,024 open files. That user may not be able to see the checkout,
# nor root's Go caches. AS_USER_HOME names a folder that keeps caches between runs.
set -eu
cd "$(dirname "$0")/.."

home=${AS_USER_HOME:-$(mktemp -d /tmp/pgmoat-user-XXXXXX)}
[ -n "${AS_USER_HOME-}" ] || trap 'rm -rf "$home"' EXIT
rm -rf "$home/pgmoat"
mkdir -p "$home/pgmoat" "$home/modules"
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- -cf - | tar -C "$home/pgmoat" -xf -
go mod download
cp -Ru "$(go env GOMODCACHE)/cache/download/." "$home/modules"
chown -R nobody: "$home"

cd "$home/pgmoat"
prlimit --nofile=1024: setpriv --reuid=nobody --regid=nogroup --clear-groups \
	env -i HOME="$home" PATH="$(go env GOROOT)/bin:/usr/local/bin:/usr/bin:/bin" GOPROXY="file://$home/modules" GOSUMDB=off "$@"
