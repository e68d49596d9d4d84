---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: What the distribution needs before the other roles
  license: Apache-2.0
  min_ansible_version: '2.15'
