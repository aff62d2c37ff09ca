#!/bin/sh
# Usage: scripts/install-clients.sh [libraries]
#
# Installs the Debian packages that the compatibility suite needs, if any is
# missing. With "libraries" it leaves out the applications, which the linters
# do not need. Some of those come with a service, so prefer a container.
set -eu
cd "$(dirname "$0")/.."
. scripts/debian.sh

packages="libeclipselink-java libpostgresql-jdbc-java pgcli python3-alembic python3-asyncpg python3-django
	python3-peewee python3-psycopg python3-psycopg2 python3-sqlalchemy ruby"
has javac || packages="$packages default-jdk-headless"
if [ "${1-}" != libraries ]; then
	packages="$packages check-postgres libdbd-pg-perl postgresql-autodoc redmine redmine-pgsql sqitch
		tryton-modules-stock tryton-proteus tryton-server"
fi

set --
for package in $packages; do
	if [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
		set -- "$@" "$package"
	fi
done
[ $# -gt 0 ] || exit 0

if ! can_apt_install; then
	echo "The compatibility suite needs these packages of Debian 12: $*" >&2
	echo "Run scripts/install-clients.sh as root on such a machine." >&2
	exit 1
fi
# Otherwise Redmine's package looks for a server to create a database on.
echo 'redmine redmine/instances/default/dbconfig-install boolean false' | debconf-set-selections
apt_install "$@"
