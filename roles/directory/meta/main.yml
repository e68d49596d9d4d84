---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: The cluster's own users, who sign up in the portal
  license: Apache-2.0
  min_ansible_version: '2.15'
