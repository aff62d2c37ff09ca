#!/bin/sh
# pg_dump: a dump through the firewall equals a direct one.
set -eu
. tools/same_dump.sh

same_dump "$DATABASE_URL" "$DIRECT_URL" --create --clean
same_dump "$DATABASE_URL" "$DIRECT_URL" --column-inserts --table='order*' --exclude-table-data=order_items --serializable-deferrable
pg_dump --format=directory --jobs=2 --schema=audit --file="$SCRATCH/parallel"
pg_dumpall --globals-only --database="$PGDATABASE" --file="$SCRATCH/globals.sql"
