#!/bin/sh
# pg_restore and psql: what is restored through the firewall equals the original.
set -eu
. tools/same_dump.sh

direct_url_of() {
	echo "$DIRECT_URL&dbname=$1"
}

# The server rewrites some definitions on the first round trip, so compare with a direct restore.
pg_dump --dbname="$DIRECT_URL" --format=custom --file="$SCRATCH/shop.dump"
createdb restored_directly
pg_restore --dbname="$(direct_url_of restored_directly)" "$SCRATCH/shop.dump"

createdb restored_in_parallel
pg_restore --dbname=restored_in_parallel --jobs=2 --exit-on-error "$SCRATCH/shop.dump"
same_dump "$(direct_url_of restored_directly)" "$(direct_url_of restored_in_parallel)"

createdb restored_from_inserts
pg_dump --dbname="$DIRECT_URL" --rows-per-insert=20 --file="$SCRATCH/shop.sql"
psql -X --quiet --dbname=restored_from_inserts --single-transaction -v ON_ERROR_STOP=1 --file="$SCRATCH/shop.sql"
same_dump "$(direct_url_of restored_directly)" "$(direct_url_of restored_from_inserts)"
