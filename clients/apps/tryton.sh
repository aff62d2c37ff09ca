#!/bin/sh
# Tryton, the ERP: install its stock module, then work in it.
set -eu

export TRYTOND_DATABASE__URI="postgresql://$PGUSER:$PGPASSWORD@$PGHOST:$PGPORT/"
export TRYTOND_DATABASE__PATH="$SCRATCH" TRYTONPASSFILE="$SCRATCH/password"
# While the catalog has no statistics, nested loops make its information_schema reads take a minute.
export PGOPTIONS="-c enable_nestloop=off -c jit=off"
echo 'a long admin password' >"$TRYTONPASSFILE"
trytond-admin --database "$PGDATABASE" --update stock --activate-dependencies --email admin@example.com
/usr/bin/python3 -B python/with_tryton.py
