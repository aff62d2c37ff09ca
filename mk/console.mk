# The console's scripts are served as they are written: Node.js only lints them.

CONSOLE_MODULES := internal/console/node_modules/.package-lock.json

.PHONY: chromium lint-console bench-console

test: chromium
lint: lint-console

chromium:
	@scripts/tools.sh chromium

$(CONSOLE_MODULES): internal/console/package-lock.json
	cd internal/console && npm ci

lint-console: $(CONSOLE_MODULES)
	cd internal/console && npm run --silent lint

bench-console: tools chromium
	go test ./internal/console -run '^$$' -bench . -benchtime 1x
