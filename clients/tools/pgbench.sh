#!/bin/sh
# pgbench: both ways of loading, then every built-in script in every query mode.
set -eu

pgbench --initialize --quiet --init-steps=dtGvpf --partitions=2 --partition-method=hash
pgbench --initialize --quiet

cat >"$SCRATCH/pipeline.sql" <<'SQL'
\set aid random(1, 100000)
\startpipeline
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;
SELECT abalance FROM pgbench_accounts WHERE aid BETWEEN :aid AND :aid + 5;
\endpipeline
SQL

for mode in simple extended prepared; do
	for script in tpcb-like simple-update select-only; do
		pgbench --protocol="$mode" --builtin="$script" --client=2 --transactions=5 --random-seed=1
	done
done
pgbench --no-vacuum --protocol=extended --file="$SCRATCH/pipeline.sql" --transactions=5 --random-seed=1
pgbench --no-vacuum --connect --select-only --transactions=3 --random-seed=1
