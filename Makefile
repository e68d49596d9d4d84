# Every target installs what it needs first.
SHELL := /bin/bash
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(HOME)/.cargo/bin:/usr/sbin:/sbin
# Ansible refuses to start in a locale that is not UTF-8.
export LC_ALL := C.UTF-8
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
BIN := bin/$(shell uname -m)
TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: demo demo-down setup development generate lint test test-quick test-slow bench bench-users bench-provision opentofu
.NOTPARALLEL:

demo: setup needs-local
	@tools/demo.sh up

demo-down: setup needs-local
	@tools/demo.sh down

setup: needs-build .venv/.runtime
	cargo build --release --locked -p muster-node -p muster-deploy
	@install -CD -t $(BIN) $(TARGET)/release/muster-node $(TARGET)/release/muster-deploy

development: setup needs-test .venv/.development

generate: development
	python tools/generate.py

lint: development
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	ruff check
	ruff format --check
	mypy --package ansible_collections.muster.hpc.plugins
	mypy tools
	ansible-lint </dev/null
	python tools/generate.py --check

test-quick: development
	cargo test --workspace --locked --quiet
	pytest tests/modules

# The two suites mostly wait, so they run side by side.
test: lint test-quick needs-local
	log=$$(mktemp); pytest tests/openstack >$$log 2>&1 & cloud=$$!; \
	  pytest tests/cluster; status=$$?; wait $$cloud || status=1; cat $$log; rm $$log; exit $$status

test-slow: development needs-local opentofu
	MUSTER_SEEDS=2000 cargo test --release --locked --quiet -p muster-simulator
	pytest tests/slow

bench: bench-users bench-provision

bench-users: development .cache/peers/.installed
	python tests/bench/users.py

bench-provision: development needs-local opentofu
	python tests/bench/provision.py

opentofu: .cache/opentofu/bin/tofu

.cache/opentofu/bin/tofu:
	@tools/install.sh opentofu
	micromamba create --quiet --yes --prefix $(CURDIR)/.cache/opentofu --channel conda-forge opentofu terraform-provider-openstack

needs-%:
	@tools/install.sh $*

.venv/.runtime: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

.venv/.development: requirements-dev.txt .venv/.runtime
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

.cache/peers/.installed: requirements-bench.txt .venv/.runtime
	.venv/bin/pip install --quiet --no-deps --upgrade --target $(@D) --requirement $<
	@touch $@
