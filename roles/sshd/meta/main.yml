---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Lasting host keys, admin keys, and who may log in
  license: Apache-2.0
  min_ansible_version: '2.15'
