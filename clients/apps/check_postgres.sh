#!/bin/sh
# check_postgres, the Nagios plugin: the checks that need nothing but a connection.
set -eu

# check fails if the plugin could not get an answer. A warning is an answer.
check() {
	action=$1
	shift
	report=$(check_postgres --no-check_postgresrc --action="$action" --dbhost="$PGHOST" --dbport="$PGPORT" \
		--dbuser="$PGUSER" --dbname="$PGDATABASE" --tempdir="$SCRATCH" "$@" 2>&1) || true
	echo "$report"
	echo "$report" | grep -Eq '^POSTGRES_[A-Z_]+ (OK|WARNING|CRITICAL)'
}

for action in autovac_freeze backends bloat connection disabled_triggers hitratio commitratio \
	last_analyze last_vacuum locks prepared_txns sequence timesync txn_wraparound wal_files archive_ready; do
	check "$action"
done
for action in database_size relation_size table_size index_size indexes_size total_relation_size; do
	check "$action" --warning='1 GB'
done
for action in query_time txn_idle txn_time; do
	check "$action" --warning='1 hour'
done
check settings_checksum --warning=00000000000000000000000000000000
check version --warning=15.0
check replication_slots --warning='1 GB'
check custom_query --query="SELECT count(*) AS result FROM orders WHERE status = 'new'" --warning=1000
check same_schema --dbname="$PGDATABASE"
