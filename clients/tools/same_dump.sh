# shellcheck shell=sh

# dump writes a plain dump, less the lines that hold a random key.
dump() {
	output=$1
	shift
	pg_dump --file="$SCRATCH/raw.sql" "$@"
	grep -Ev '^\\(un)?restrict ' "$SCRATCH/raw.sql" >"$output"
}

# same_dump fails unless two databases, given as URLs, dump alike with the options that follow.
same_dump() {
	first=$1 second=$2
	shift 2
	dump "$SCRATCH/first.sql" --dbname="$first" "$@"
	dump "$SCRATCH/second.sql" --dbname="$second" "$@"
	diff "$SCRATCH/first.sql" "$SCRATCH/second.sql"
}
