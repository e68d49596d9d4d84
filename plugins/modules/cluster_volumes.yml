---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_volumes
  short_description: Record that volumes which Muster made empty now have a file system
  description:
    - The record is kept with each volume. From then on C(node_volumes) never formats it, whatever it reads as.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    formatted:
      description:
        - The ids of volumes that C(node_volumes) has mounted. One that Muster did not make empty is left as it
          is.
      type: list
      elements: str
      default: []
EXAMPLES: |
  - name: Record that the node's volumes are formatted
    muster.hpc.cluster_volumes:
      formatted: "{{ muster_node.volumes | map(attribute='id') | list }}"
    run_once: true
    delegate_to: localhost
    become: true
RETURN: {}
