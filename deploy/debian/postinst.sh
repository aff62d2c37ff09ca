#!/bin/sh
set -e
if [ "$1" = configure ]; then
	getent passwd pgmoat >/dev/null || useradd --system --user-group --home-dir /var/lib/pgmoat --shell /usr/sbin/nologin pgmoat
	# When to switch to the new program is the DBA's choice: see docs/upgrade.md.
	if [ -d /run/systemd/system ]; then
		systemctl daemon-reload
	fi
fi
