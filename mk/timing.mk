# The shipped timing model, and the measurements that it is trained on.

TIMING_SCHEMAS := forum meters shop

.PHONY: timing-model timing-measure

model: timing-model

timing-model:
	go run ./cmd/pgmoat-lab timing train --plan-only -o timing/shipped.json $(TIMING_SCHEMAS:%=testdata/timings/%.jsonl.gz)

# It takes six minutes, and needs a machine that does nothing else.
timing-measure: build
	@scripts/tools.sh postgresql
	for schema in $(TIMING_SCHEMAS); do bin/pgmoat-lab timing measure -o testdata/timings/$$schema.jsonl.gz $$schema || exit; done
