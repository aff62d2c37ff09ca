# CONTRIBUTING.md describes the targets.

CORPUS ?= corpus
TRAFFIC ?= $(wildcard $(CORPUS))
FUZZTIME ?= 30s
CHECKS ?= 10000
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build tools test test-race demo bench fuzz explore clean
.PHONY: clients corpus test-clients lint lint-go lint-shell lint-clients

build:
	go build -o bin/ ./cmd/pgmoat ./cmd/pgmoat-lab

tools: build
	@scripts/tools.sh postgresql pgbouncer haproxy

WIRE_TESTS := ./internal/testkit/wiretest ./proxy/...

# Many tests only wait for a server or a timer, so more run at once than there are
# processors, and the longest package goes first. make lint does the vetting.
GO_TEST = go test -timeout=30m -vet=off -p 4 -parallel 8 $(TESTFLAGS)

test: tools
	$(GO_TEST) $(WIRE_TESTS) ./...
	cd benchmarks && $(GO_TEST) .

test-race: tools
	$(GO_TEST) -race $(WIRE_TESTS) ./internal/daemon ./internal/guard ./internal/throttle
	$(GO_TEST) -tags portable $(WIRE_TESTS)

demo: build
	@scripts/tools.sh postgresql
	@bin/pgmoat-lab demo

# BENCHFLAGS chooses work on the wire. Without it, every ratio comes in one table.
bench: tools
ifdef BENCHFLAGS
	bin/pgmoat-lab bench $(BENCHFLAGS)
else
	@scripts/tools.sh python3-sklearn
	cd benchmarks && go run . $(if $(TRAFFIC),-traffic "$(abspath $(TRAFFIC))") >../bin/bench-rows.tsv
	bin/pgmoat-lab bench --more-rows bin/bench-rows.tsv
endif

fuzz: tools
	scripts/fuzz.sh $(FUZZTIME) $(FUZZ)

explore: tools
	RAPID_SEED=$$(date +%s) RAPID_CHECKS=$(CHECKS) go test -count=1 -timeout=2h \
		$$(go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/ .*propertytest/ {print $$1}')

clean:
	rm -rf bin clients/build

# The compatibility suite.

NODE_MODULES := clients/node/node_modules/.package-lock.json
JAVA_CLASSES := clients/build/java/Checks.class

$(NODE_MODULES): clients/node/package-lock.json
	cd clients/node && npm ci

$(JAVA_CLASSES): $(wildcard clients/java/*.java)
	@scripts/install-clients.sh libraries
	javac -Xlint:all,-path -Werror -proc:none -cp "$$(cat clients/java/classpath)" -d $(@D) $^

clients: build $(NODE_MODULES) $(JAVA_CLASSES)
	@scripts/tools.sh postgresql
	@scripts/install-clients.sh
	go build -C clients/go -o ../build/go-clients .

corpus: clients
	bin/pgmoat-lab record --output "$(CORPUS)" $(CLIENTS)

test-clients: clients
	go test -tags clients -count=1 -timeout=30m -v ./clients -args $(CLIENTS)

# Linters. Compiling the Java clients is their lint.

lint: lint-go lint-shell lint-clients

lint-go:
	@scripts/tools.sh golangci-lint
	golangci-lint run --build-tags clients ./...
	golangci-lint run --build-tags portable ./proxy
	cd clients/go && golangci-lint run ./...
	cd benchmarks && golangci-lint run ./...

lint-shell:
	@scripts/tools.sh shellcheck
	shellcheck --external-sources --source-path=clients .ci/run $$(find . -name '*.sh' -not -path '*/node_modules/*' -not -path './.*')

lint-clients: $(NODE_MODULES) $(JAVA_CLASSES)
	@scripts/install-clients.sh libraries
	@scripts/tools.sh ruff mypy
	cd clients/python && ruff check && ruff format --check && mypy
	cd benchmarks && ruff check && ruff format --check && mypy
	cd clients/node && npm run --silent lint
	ruby -wc clients/apps/redmine_visit.rb

-include mk/*.mk
