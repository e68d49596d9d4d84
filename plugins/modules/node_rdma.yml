---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_rdma
  short_description: Wait until one of the node's RDMA links is up, and fail if none comes up
  description:
    - It changes nothing. In check mode it only warns.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options: {}
EXAMPLES: |
  - name: Wait for the fabric
    muster.hpc.node_rdma:
RETURN: {}
