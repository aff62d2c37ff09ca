# The detector's shipped model. It learns from these clients' recordings, if
# `make corpus` has made them; all other clients are held out for measuring.

MODEL_CLIENTS := asyncpg check_postgres goose jdbc lib_pq peewee pgboss pgx psycopg2 redmine river sqitch typeorm
MODEL_RECORDINGS = $(wildcard $(MODEL_CLIENTS:%=$(CORPUS)/%.jsonl))
HELD_OUT_RECORDINGS = $(filter-out $(MODEL_RECORDINGS),$(sort $(wildcard $(CORPUS)/*.jsonl)))

.PHONY: model model-profile model-figures

model:
	go run ./cmd/pgmoat-lab detector train --seed 1 $(MODEL_RECORDINGS:%=--recording %) -o detector/shipped.model
	$(MAKE) model-profile model-figures
	$(MAKE) build

# What the program knows about its model: the case base, and the figures that the console shows.
model-figures:
	go run ./cmd/pgmoat-lab detector cases -o internal/explain/cases.json
	go run ./cmd/pgmoat-lab detector figures -o internal/explain/figures.json $(HELD_OUT_RECORDINGS)

# The profile's forest, from generated streams alone.
model-profile:
	go run ./cmd/pgmoat-lab profile train --seed 1 -o internal/profile/shipped.forest
