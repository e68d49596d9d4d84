---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: One user cannot take a whole login node
  license: Apache-2.0
  min_ansible_version: '2.15'
