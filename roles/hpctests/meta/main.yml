---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: MPI ping-pong, a matrix of all links, HPL on each node, and fio on the shared file systems
  license: Apache-2.0
  min_ansible_version: '2.15'
