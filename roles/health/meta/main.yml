---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: What a node must pass to get jobs
  license: Apache-2.0
  min_ansible_version: '2.15'
