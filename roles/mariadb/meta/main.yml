---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: The database of Slurm's accounting, on the state volume
  license: Apache-2.0
  min_ansible_version: '2.15'
