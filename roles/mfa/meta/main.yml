---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: A one-time code for the portal, and for ssh from outside the cluster
  license: Apache-2.0
  min_ansible_version: '2.15'
