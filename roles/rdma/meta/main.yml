---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: 'InfiniBand, RoCE and EFA: their drivers and libraries, and an Open MPI that uses them'
  license: Apache-2.0
  min_ansible_version: '2.15'
