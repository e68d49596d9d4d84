---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_retire
  short_description: Stop the optional services that a node no longer has, and remove their configuration
  description:
    - Their packages and their data stay.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    keep:
      description:
        - The services that stay.
      type: list
      elements: str
      default: []
    end_jobs:
      description:
        - End this node's jobs if the automounter is to stop. Otherwise that is refused while they run.
      type: bool
      default: false
EXAMPLES: |
  - name: Switch off what the node has left
    muster.hpc.node_retire:
      keep: "{{ muster_node.services }}"
RETURN: {}
