---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_lease
  short_description: Keep other runs from changing the cluster, for the tasks that follow
  description:
    - It fails while another run holds the lease on control. The lease ends with C(ansible-playbook) at the latest.
      Release it before the playbook imports C(site.yml), which takes its own.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    state:
      description:
        - Whether this run is to hold it.
      type: str
      required: true
      choices:
        - held
        - released
EXAMPLES: |
  - name: Keep other runs away
    muster.hpc.cluster_lease:
      state: held
    run_once: true
    delegate_to: localhost
RETURN: {}
