---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_outcome
  short_description: Tell a host what cluster_converge has found and done there before it paused
  description:
    - It returns the host's facts, and fails when the host has failed, so that later plays leave it out.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    host:
      description:
        - The host. Without it the cluster's secrets are returned, so give the task C(no_log).
      type: str
EXAMPLES: |
  - name: Give each node its facts
    muster.hpc.cluster_outcome:
      host: "{{ inventory_hostname }}"
    register: muster_facts
RETURN: {}
