# The shipped neural network. It learns from the same corpus as the forest: see model.mk.

.PHONY: network measure-network

model: network

network:
	go run ./cmd/pgmoat-lab detector train --kind neural --seed 1 $(MODEL_RECORDINGS:%=--recording %) -o detector/shipped.network

measure-network: build
	bin/pgmoat-lab detector measure pair --half sealed $(HELD_OUT_RECORDINGS)
	bin/pgmoat-lab detector measure techniques --half sealed $(MODEL_RECORDINGS:%=--recording %) $(HELD_OUT_RECORDINGS)
