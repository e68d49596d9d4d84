---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Each node's check of itself against what the last run left
  license: Apache-2.0
  min_ansible_version: '2.15'
