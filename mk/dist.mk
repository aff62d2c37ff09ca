# Packages. docs/install.md describes them.

.PHONY: dist test-install lint-macos

dist:
	scripts/dist.sh

test-install: tools
	@scripts/tools.sh docker-compose
	scripts/test-install.sh

lint: lint-macos

# A C compiler for macOS is not at hand, so what needs PostgreSQL's parser is left out.
lint-macos:
	GOOS=darwin CGO_ENABLED=0 go build $$(go list -f '{{.ImportPath}} {{.Deps}}' ./... | awk '!/pg_query_go/ {print $$1}')
