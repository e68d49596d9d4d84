---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_release
  short_description: Take Muster off existing machines
  description:
    - 'It acts on the hosts of the group C(released), and with C(cluster_state: absent) on all of the cluster''s
      too. Muster''s services and secrets go, and all data stays.'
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
  - name: Release the machines that have left
    muster.hpc.cluster_release:
    run_once: true
    delegate_to: localhost
RETURN: {}
