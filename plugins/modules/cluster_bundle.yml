---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_bundle
  short_description: Leave on control what it launches and rebuilds nodes from, and start its agent
  description:
    - The bundle is root's alone, on the state volume. It holds the cluster's settings with the images pinned, the
      hooks, and the variables and secrets that the hosts which control configures use. Control also gets its credential.
      When the cluster needs none of this, it is removed.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    roll:
      description:
        - What C(rebuild_via_slurm) returned as C(roll), to start it.
      type: dict
EXAMPLES: |
  - name: Give control its bundle
    muster.hpc.cluster_bundle:
    run_once: true
    delegate_to: localhost
    become: true
RETURN: {}
