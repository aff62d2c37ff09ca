# The detector's shipped models. They learn from the generator and from testdata/recordings,
# which holds what this project's own client programs send. Other people's applications are for measuring.

MODEL_RECORDINGS := $(sort $(wildcard testdata/recordings/*.jsonl.gz))
MODEL_CLIENTS := $(notdir $(MODEL_RECORDINGS:.jsonl.gz=))
HELD_OUT_RECORDINGS = $(filter-out $(MODEL_CLIENTS:%=$(CORPUS)/%.jsonl),$(sort $(wildcard $(CORPUS)/*.jsonl)))
TRAIN_DETECTOR := go run ./cmd/pgmoat-lab detector train --seed 1 $(MODEL_RECORDINGS:%=--recording %)

.PHONY: model forest network model-profile check-model model-figures recordings

model:
	$(MAKE) forest
	$(MAKE) network
	$(MAKE) model-profile model-figures
	$(MAKE) build

forest:
	$(TRAIN_DETECTOR) -o detector/shipped.model

network:
	$(TRAIN_DETECTOR) --kind neural -o detector/shipped.network

# The profile's forest, from generated streams alone.
model-profile:
	go run ./cmd/pgmoat-lab profile train --seed 1 -o internal/profile/shipped.forest

# The network is not compared: its last bits differ between processors.
check-model:
	@mkdir -p bin
	$(TRAIN_DETECTOR) -o bin/rebuilt.model >/dev/null
	@cmp bin/rebuilt.model detector/shipped.model || { echo "the sources give another forest than detector/shipped.model: run make model" >&2; exit 1; }
	go run ./cmd/pgmoat-lab profile train --seed 1 -o bin/rebuilt.forest >/dev/null
	@cmp bin/rebuilt.forest internal/profile/shipped.forest || { echo "the sources give another forest for the profile: run make model-profile" >&2; exit 1; }

# What the program knows about its model: the case base, and the figures that the console shows.
model-figures:
	go run ./cmd/pgmoat-lab detector cases -o internal/explain/cases.json
	go run ./cmd/pgmoat-lab detector figures -o internal/explain/figures.json $(HELD_OUT_RECORDINGS)

# Records the client programs again. Their statements differ a little from run to run.
recordings: clients
	bin/pgmoat-lab record --output "$(CORPUS)" $(MODEL_CLIENTS)
	for client in $(MODEL_CLIENTS); do gzip -9n <"$(CORPUS)/$$client.jsonl" >testdata/recordings/$$client.jsonl.gz || exit; done
