#!/bin/sh
# The smaller programs that come with PostgreSQL.
set -eu

pg_isready
vacuumdb --analyze --jobs=2
vacuumdb --analyze-in-stages --table=orders --table='customers(name, country)'
vacuumdb --full --freeze --table=products --min-xid-age=1
reindexdb --concurrently --table=orders
reindexdb --schema=audit --jobs=2
psql -Xc 'CLUSTER orders USING orders_by_customer'
clusterdb --verbose
pg_amcheck --install-missing --schema=public --heapallindexed
oid2name --dbname="$PGDATABASE" --table=orders --extended

createuser --createdb --connection-limit=3 "o'neil"
createdb --owner="o'neil" --template=template0 'scratch db' "It's temporary"
dropdb --force 'scratch db'
dropuser --if-exists "o'neil"

# Large objects travel by the protocol's function calls.
psql -X -v ON_ERROR_STOP=1 -v copy="$SCRATCH/copy.sql" <<'SQL'
\lo_import shop.sql 'the schema'
\lo_export :LASTOID :copy
SQL
cmp shop.sql "$SCRATCH/copy.sql"
vacuumlo --verbose "$PGDATABASE"

pg_recvlogical --dbname="$PGDATABASE" --slot=maintenance --create-slot --plugin=test_decoding
psql -Xc "UPDATE categories SET title = 'Everything' WHERE id = 1"
pg_recvlogical --dbname="$PGDATABASE" --slot=maintenance --start --no-loop --file="$SCRATCH/changes" \
	--endpos="$(psql -XAtc 'SELECT pg_current_wal_insert_lsn()')"
grep Everything "$SCRATCH/changes"
pg_recvlogical --dbname="$PGDATABASE" --slot=maintenance --drop-slot
