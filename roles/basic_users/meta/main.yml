---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Local users and groups, with their homes, ssh keys and sudo rules
  license: Apache-2.0
  min_ansible_version: '2.15'
