---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_drain
  short_description: Take the compute nodes that --limit leaves out of service, or return them
  description:
    - It shows a plan and asks. Jobs that run go on. Neither C(site.yml) nor control ends such a drain, and control
      does not repair the node. A node returns only if it passes its health check.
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
        - What the nodes are to be.
      type: str
      required: true
      choices:
        - drained
        - resumed
    reason:
      description:
        - Why they are drained. Every user can read it.
      type: str
      default: ''
EXAMPLES: |
  - name: Drain the nodes of --limit
    muster.hpc.cluster_drain:
      state: drained
      reason: new firmware
    run_once: true
    delegate_to: localhost
RETURN:
  hosts:
    description:
      - The hosts that were drained, or returned.
    type: list
    elements: str
    returned: success
