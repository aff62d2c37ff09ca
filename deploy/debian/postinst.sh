#!/bin/sh
set -e
if [ "$1" = configure ]; then
	getent passwd pgmoat >/dev/null || useradd --system --user-group --home-dir /var/lib/pgmoat --shell /usr/sbin/nologin pgmoat
	# A restart would close clients' connections, so when to do it is the DBA's choice.
	if [ -d /run/systemd/system ]; then
		systemctl daemon-reload
	fi
fi
