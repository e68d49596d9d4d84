---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Each node's check of itself against what the last run left
    description:
      - A node that was away during a run also catches up from control, whatever C(cluster_drift) says. Both variables
        may differ by group or host.
    options:
      cluster_drift:
        description:
          - 'What a node does when it differs: C(report) it, C(mend) it, or C(ignore) it.'
        type: str
        default: report
      cluster_drift_interval:
        description:
          - The longest time between two checks. The nodes spread theirs over its last fifth.
          - Give a whole number of seconds, or a time such as C(2h) that comes to one.
        type: raw
        default: 1800
