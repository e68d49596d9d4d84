---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Ban the addresses that keep failing to sign in
  license: Apache-2.0
  min_ansible_version: '2.15'
