# The detector's shipped model. It learns from these clients' recordings, if
# `make corpus` has made them; all other clients are held out for measuring.

MODEL_CLIENTS := asyncpg check_postgres goose jdbc lib_pq peewee pgboss pgx psycopg2 redmine river sqitch typeorm
MODEL_RECORDINGS = $(wildcard $(MODEL_CLIENTS:%=$(CORPUS)/%.jsonl))

.PHONY: model

model:
	go run ./cmd/pgmoat-lab detector train --seed 1 $(MODEL_RECORDINGS:%=--recording %) -o detector/shipped.model
	$(MAKE) build
