---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_routes
  short_description: Check that this node reaches nodes on other networks, with its own address
  description:
    - It changes nothing. Check mode looks only for a route.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    peers:
      description:
        - The nodes to reach.
      type: list
      elements: dict
      required: true
      suboptions:
        host:
          description:
            - Its name.
          type: str
          required: true
        address:
          description:
            - Its address.
          type: str
          required: true
        may_be_off:
          description:
            - It is not asked for an answer.
          type: bool
          default: false
        is_needed:
          description:
            - Its silence is a failure, and not a warning.
          type: bool
          default: false
EXAMPLES: |
  - name: Check the way to control
    muster.hpc.node_routes:
      peers:
        - {host: head, address: 192.0.2.10, is_needed: true}
RETURN: {}
