# Every target installs what it needs first.
SHELL := /bin/bash
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(HOME)/.cargo/bin:/usr/sbin:/sbin
BIN := bin/$(shell uname -m)

.PHONY: setup binaries generate

setup: .venv/.runtime binaries

.venv/.runtime: requirements.txt
	python3 -m venv .venv
	pip install --quiet --requirement $<
	touch $@

.venv/.development: requirements-dev.txt .venv/.runtime
	pip install --quiet --requirement $<
	touch $@

binaries:
	cargo build --quiet --release --locked -p muster-node -p muster-deploy
	install -CD -t $(BIN) target/release/muster-node target/release/muster-deploy

generate: setup .venv/.development
	python tools/generate.py
