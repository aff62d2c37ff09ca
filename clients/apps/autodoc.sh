#!/bin/sh
# postgresql_autodoc, which documents a schema through Perl's DBD::Pg.
set -eu

postgresql_autodoc -h "$PGHOST" -p "$PGPORT" -u "$PGUSER" -d "$PGDATABASE" -t html -f "$SCRATCH/shop"
grep -q order_items "$SCRATCH/shop.html"
