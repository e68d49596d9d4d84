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
# An install from git follows this list too, and builds the binaries from what it leaves.
build_ignore:
  - .ansible*
  - .cache
  - .ci
  - .collections
  - .git*
  - .venv
  - "*_cache"
  - Makefile
  - ansible
  - ansible.cfg
  - dist
  - docs/images
  - environments/local
  - mkdocs.yml
  - modules/*/tests
  - pyproject.toml
  - requirements*.txt
  - target
  - tests
  - tools
