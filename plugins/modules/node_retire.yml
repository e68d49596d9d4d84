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
    spared:
      description:
        - What the services that stay have. It is not taken away with one that had it before.
      type: dict
      suboptions:
        files:
          description:
            - Paths of files.
          type: list
          elements: str
          default: []
        lines:
          description:
            - Lines in other packages' files.
          type: list
          elements: dict
          default: []
          suboptions:
            path:
              description:
                - A file that exists.
              type: str
              required: true
            line:
              description:
                - The whole line.
              type: str
              required: true
            first:
              description:
                - Add it at the start of the file.
              type: bool
        units:
          description:
            - Names of units.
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
