# Every target installs what it needs first.
SHELL := /bin/bash
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(HOME)/.cargo/bin:/usr/sbin:/sbin
# Ansible refuses to start in a locale that is not UTF-8.
export LC_ALL := C.UTF-8
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
conda = python tools/conda_forge.py .cache/$(1) $(2)
# The suites mostly wait, so several files run at once. They share one test cloud.
clusters = cloud="tests/testcloud/testcloud -"; $$cloud status || { $$cloud start || exit; trap "$$cloud stop" EXIT; }; \
  pytest --numprocesses=4 --dist=loadfile $(1)
# In this order, the local image is built beside other work, and short files come last.
suites = tests/install tests/clouds tests/caas tests/cluster tests/openstack

.PHONY: test-slow $(addprefix test-slow-,seeds marked long operator newest)
.PHONY: demo demo-down setup binaries dist caas-version development generate docs lint test test-quick test-cloud test-guest-disk test-rocky test-debian-14 test-guests bench bench-inventory bench-scale bench-users bench-accounts bench-provision bench-pool bench-portal opentofu other-ansibles
# Only `test` makes several targets at once, and what they run is not to share its jobs.
ifeq ($(MAKELEVEL),0)
.NOTPARALLEL:
else
unexport MAKEFLAGS MFLAGS
endif

# Optimising takes longer than all the rest of the demo, so that waits until `setup` has been asked for.
demo demo-down: export MUSTER_PROFILE = $(if $(wildcard $(or $(CARGO_TARGET_DIR),target)/*/release/muster-deploy),release,demo)

demo: setup needs-local
	@tools/demo.sh up

demo-down: setup needs-local
	@tools/demo.sh down

setup: needs-build .venv/.runtime
	@tools/build.sh $(shell uname -m)

binaries: needs-build .venv/.runtime
	@tools/build.sh $(ARCHITECTURES)

dist: binaries
	@tools/dist.sh

caas-version: binaries
	@tools/caas_version.sh '$(TAG)'

development: setup needs-test .venv/.development

generate: development
	python tools/generate.py

# A broken link or anchor, or a page that the navigation lacks, fails the build.
docs: .venv/.development
	NO_MKDOCS_2_WARNING=1 mkdocs build

lint: development docs .cache/checkers/bin/actionlint .cache/opentofu/.providers
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	ruff check
	ruff format --check
	mypy --package ansible_collections.muster.hpc.plugins
	mypy tools $(addprefix modules/services/src/optional/,mail/send.py monitoring/watcher.py portal/jupyter/vncserver.py portal/jupyter/kernel.py)
	ansible-lint </dev/null
	.cache/checkers/bin/actionlint -shellcheck .cache/checkers/bin/shellcheck
	.cache/opentofu/bin/tofu fmt -check -recursive modules tests
	python tools/generate.py --check
	tools/sanity.sh

test-quick: development
	cargo test --workspace --locked --quiet
	pytest --numprocesses=2 -m 'not slow' tests/modules

test: needs-build needs-test needs-local .venv/.development
	@# The downloads go on while the compiler works.
	CARGO_INCREMENTAL=0 $(MAKE) --jobs=3 --output-sync=target --no-print-directory test-cloud lint test-quick test-guest-disk other-ansibles opentofu
	$(call clusters,--no-loadscope-reorder -m 'not slow' tests/guests/test_commercial_servers.py $(suites))

test-cloud: needs-local
	tests/testcloud/testcloud - build

test-guest-disk: needs-local
	for part in disk emulator; do tests/testcloud/testcloud --qemu - part $$part || exit; done

# It takes hours, so a part that fails does not stop the others.
test-slow:
	$(MAKE) --keep-going --no-print-directory $(addprefix test-slow-,seeds marked long operator newest)

test-slow-seeds: development
	MUSTER_SEEDS=2000 cargo test --release --locked --quiet -p muster-simulator

test-slow-marked: development needs-local opentofu other-ansibles
	$(call clusters,-m '(slow or leads_up) and not alone' $(suites) tests/modules)
	$(call clusters,--numprocesses=0 -m alone tests/openstack)

test-slow-long: development needs-local needs-emulation opentofu other-ansibles .cache/checkers/bin/actionlint
	tools/build.sh
	$(call clusters,--numprocesses=3 --no-loadscope-reorder tests/slow tests/install/test_tarball.py)

test-slow-operator test-slow-newest: test-slow-%: development needs-local other-ansibles
	MUSTER_ANSIBLE=$* pytest --numprocesses=4 --dist=loadfile -m 'not slow' tests/cluster tests/modules

# The cluster tests that use nothing of Debian's. The image needs a way to the repositories of Rocky Linux, EPEL and OpenHPC.
test-rocky: IMAGE = rocky-9
test-debian-14: IMAGE = debian-14
test-rocky test-debian-14: development needs-local
	MUSTER_IMAGE=$(IMAGE) pytest --numprocesses=2 --dist=loadfile -m 'not slow' \
	  $(patsubst %,tests/cluster/test_%.py,running settings node_changes volumes projects pool rebuild monitoring workshop)

test-guests: development needs-local opentofu
	pytest --numprocesses=2 --dist=loadgroup --durations=0 --durations-min=10 tests/guests

bench: bench-inventory bench-scale bench-users bench-accounts bench-provision bench-pool bench-portal

bench-inventory: development needs-local
	python tests/bench/inventory.py

bench-scale: development needs-local .cache/peers/.installed .cache/pyinfra/.pyinfra
	python tests/bench/scale.py $(OPTIONS)

bench-pool: development needs-local
	python tests/bench/pool.py

bench-portal: development needs-local
	python tests/bench/portal.py

bench-users: development .cache/peers/.installed
	python tests/bench/users.py

bench-accounts: development needs-local
	python tests/bench/accounts.py

bench-provision: development needs-local opentofu
	python tests/bench/provision.py

opentofu: .cache/opentofu/.providers .cache/moto/.moto .cache/google/.installed .cache/azure/.description

.cache/opentofu/.providers: | .venv/.development
	$(call conda,opentofu,opentofu=1.11 $(addprefix terraform-provider-,openstack aws=6.46 google=7.33 azurerm=4.74))
	@touch $@

.cache/moto/.moto: tests/requirements/moto.txt
.cache/pyinfra/.pyinfra: tests/requirements/pyinfra.txt
.cache/moto/.moto .cache/pyinfra/.pyinfra:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

.cache/azure/.description: tests/requirements/azure.txt | .venv/.development
	rm -rf $(@D)
	pip install --quiet --no-deps --no-compile --target $(@D) --requirement $<
	@touch $@

.cache/checkers/bin/actionlint: | .venv/.development
	$(call conda,checkers,actionlint shellcheck sysroot_linux-64=2.28 sysroot_linux-aarch64=2.28)

other-ansibles: .cache/operator/.installed .cache/newest/.installed

.cache/operator/.installed: PYTHON := 3.9
.cache/newest/.installed: PYTHON := 3.14
.cache/%/.installed: tests/requirements/%.txt | .venv/.development
	$(call conda,$*,python=$(PYTHON) pip)
	$(@D)/bin/pip install --quiet --root-user-action=ignore --requirement $<
	@touch $@

needs-%:
	@tools/install.sh $*

.venv/.runtime: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

.venv/.development: requirements-dev.txt .venv/.runtime
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

# Only its discovery documents are used.
.cache/google/.installed: tests/requirements/google.txt | .venv/.runtime
	.venv/bin/pip install --quiet --no-deps --no-compile --upgrade --target $(@D) --requirement $<
	@touch $@

.cache/peers/.installed: requirements-bench.txt .venv/.runtime
	.venv/bin/pip install --quiet --no-deps --upgrade --target $(@D) --requirement $<
	@touch $@
