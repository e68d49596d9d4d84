---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Control's service that launches pool nodes, rebuilds outdated ones and repairs sick ones
  license: Apache-2.0
  min_ansible_version: '2.15'
