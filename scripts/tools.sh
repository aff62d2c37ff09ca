#!/bin/sh
# Usage: scripts/tools.sh NAME...
#
# Makes sure that each program is there. One that is missing is installed from
# Debian (as root), or else put in .tools/ from conda-forge or Debian.
set -eu
cd "$(dirname "$0")/.."
. scripts/debian.sh

tools=$PWD/.tools
PATH=$tools/bin:$PATH
golangci_version=2.12.2

present() {
	case $1 in
	postgresql | pgbouncer | haproxy) bin/pgmoat-lab which "$1" >/dev/null ;;
	docker-compose) # Debian's is version 1, which no longer comes with Docker
		has "$1" && ! "$1" version --short | grep -q '^1\.'
		;;
	python3-sklearn) /usr/bin/python3 -c 'import sklearn' ;;
	*) has "$1" ;;
	esac
}

put_on_path() {
	if [ -x "$tools/$1/bin/$1" ]; then
		ln -sf "../$1/bin/$1" "$tools/bin/$1"
	fi
}

# from_conda NAME [VERSION] fails only if there is no conda to use.
from_conda() {
	conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
	echo "Installing conda-forge's $1 into $tools/$1" >&2
	"$conda" create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$1${2:+=$2}" >/dev/null || exit
	put_on_path "$1"
}

# from_debian_unprivileged NAME unpacks a package, with wrappers that find its libraries.
from_debian_unprivileged() {
	package=$1
	if [ "$1" = postgresql ]; then # which only points to the server's package
		apt_unpack "$tools/$1" postgresql
		major=$(basename "$tools/$1"/root/usr/lib/postgresql/*)
		package=postgresql-client-$major
	fi
	apt_unpack "$tools/$1" "$package"
	root=$tools/$1/root
	libraries=$(find "$root" -type d -path '*/lib/*' -name '*-linux-gnu*' -prune | paste -sd:)
	mkdir -p "$tools/$1/bin"
	for program in "$root"/usr/bin/* "$root"/usr/sbin/* "$root"/usr/lib/postgresql/*/bin/*; do
		[ -x "$program" ] || continue
		wrapper=$tools/$1/bin/$(basename "$program")
		printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$program" >"$wrapper"
		chmod +x "$wrapper"
	done
	put_on_path "$1"
}

install() {
	mkdir -p "$tools/bin"
	case $1 in
	golangci-lint)
		from_conda "$1" "$golangci_version" ||
			GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
		;;
	ruff | mypy | docker-compose) from_conda "$1" || echo "$1 comes from conda-forge: install micromamba, or $1 itself" >&2 ;;
	*)
		if can_apt_install; then
			apt_install "$1"
		elif [ "$1" = postgresql ] && from_conda "$1"; then
			return
		elif has apt-get; then
			from_debian_unprivileged "$1"
		else
			echo "Install $1 with your package manager (on macOS: brew install $1)" >&2
		fi
		;;
	esac
}

# chosen tells whether a variable picks the program, in which case installing another is no help.
chosen() {
	case $1 in
	postgresql) [ -n "${PGMOAT_PG_BIN-}" ] ;;
	pgbouncer) [ -n "${PGMOAT_PGBOUNCER-}" ] ;;
	haproxy) [ -n "${PGMOAT_HAPROXY-}" ] ;;
	*) false ;;
	esac
}

for name; do
	if ! present "$name" 2>/dev/null; then
		chosen "$name" || install "$name"
		hash -r
		present "$name"
	fi
done
