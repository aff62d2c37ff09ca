# The wire tests at the sizes that the manual gives, and pgx's own suite. They take minutes.

.PHONY: test-long test-isolation prometheus

test test-race: prometheus

prometheus:
	@scripts/tools.sh prometheus

test-long: tools
	go test -tags clients -count=1 -timeout=1h -v ./internal/testkit/wiretest \
		-run 'RandomSequences|IdleConnections|CopyStreams|DistinctShapes|PgxsOwnSuite' -args -sequences 100000 -full

# SPECS is a folder of PostgreSQL's isolation specs: src/test/isolation/specs in its source.
test-isolation: tools
	go test -tags clients -count=1 -timeout=1h ./internal/testkit/wiretest -run IsolationSpecs -args -specs "$(abspath $(SPECS))"
