---
namespace: muster
name: hpc
version: 0.1.0
description: Turns one inventory into a running Slurm cluster, and keeps it that way
readme: README.md
authors:
  - The Muster authors
license:
  - Apache-2.0
tags:
  - cloud
  - hpc
  - infrastructure
  - slurm
repository: ""
build_ignore:
  - .ansible
  - .cache
  - .ci
  - .collections
  - .venv
  - "*_cache"
  - dist
  - environments/local/.muster
  - environments/local/inventory/zz-muster.yml
  - environments/local/keys
  - target
  - tests
