---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_manifest
  short_description: Keep the manifest that a run has applied, for the node's checks of itself
  description:
    - C(site.yml) calls it. It is the node's own record, and so is never reported as a change.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    manifest:
      description:
        - The manifest, or the part of it that the run was for, as JSON.
      type: str
      required: true
    generation:
      description:
        - The run's generation.
      type: int
      required: true
EXAMPLES: |
  - name: Leave the node nothing to compare itself with
    muster.hpc.node_manifest:
      manifest: '{"is_whole": true, "parts": [], "steps": []}'
      generation: "{{ muster_facts.generation }}"
RETURN: {}
