#!/usr/bin/env bash
# Installs pgmoat in each documented way, outside the checkout, and blocks an
# attack with each. It installs and removes the package, so it is for root on a
# machine that does not run pgmoat.
set -euo pipefail
cd "$(dirname "$0")/.."
if dpkg --status pgmoat >/dev/null 2>&1; then
	echo "pgmoat's package is installed here, and this test would remove it" >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"; dpkg --purge pgmoat >/dev/null 2>&1' EXIT

blocks_an_attack() {
	"$1" version
	go test -count=1 ./internal/testkit/wiretest -run '^TestTheProgramBlocksAnAttack$' -args -program "$1"
}

scripts/dist.sh >"$work/files"
dpkg --install "$(grep '\.deb$' "$work/files")"
blocks_an_attack /usr/bin/pgmoat
/usr/bin/pgmoat policy validate /etc/pgmoat/policy.yaml
/usr/bin/pgmoat-lab --help >/dev/null

tar -C "$work" --strip-components=1 -xzf "$(grep '\.tar\.gz$' "$work/files")"
blocks_an_attack "$work/bin/pgmoat"

# The module is not published, so git is told where it is.
git clone --quiet --bare . "$work/pgmoat.git"
commit=$(git rev-parse HEAD)
(
	cd "$work"
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/pgmoat.git.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/pgmoat/pgmoat
	GOPRIVATE=github.com/pgmoat/pgmoat GOBIN=$work/go go install "github.com/pgmoat/pgmoat/cmd/...@$commit"
)
blocks_an_attack "$work/go/pgmoat"

# Without an engine the compose files can only be validated: ours, and the manual's service beside a db.
POSTGRES_PASSWORD=example docker-compose config --quiet
# shellcheck disable=SC2016 # the backquotes are Markdown's
{
	echo 'services:'
	echo '  db: {image: postgres}'
	sed -n '/^```yml$/,/^```$/{/^```/!p}' docs/install.md
} | docker-compose --file - config --services | grep -qx pgmoat
