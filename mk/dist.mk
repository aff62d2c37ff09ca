# Packages. docs/install.md describes them.

.PHONY: dist test-install

dist:
	scripts/dist.sh

test-install: tools
	@scripts/tools.sh docker-compose
	scripts/test-install.sh
