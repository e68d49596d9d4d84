---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Lmod, ClusterShell, X11 forwarding and more packages
  license: Apache-2.0
  min_ansible_version: '2.15'
