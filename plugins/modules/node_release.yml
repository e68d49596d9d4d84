---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_release
  short_description: Take Muster off an existing machine
  description:
    - Slurm and Muster's services stop, the shares are unmounted, the users that it has made are locked, and its
      secrets are deleted. What C(node_takeover) has kept is put back. All data stays, and so do the packages.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    cluster:
      description:
        - As C(node_takeover) was given it.
      type: str
      required: true
    control:
      description:
        - Its cluster's control. Two clusters may have the same name.
      type: str
      required: true
    end_jobs:
      description:
        - End the machine's jobs. Otherwise it is refused while they run.
      type: bool
      default: false
EXAMPLES: |
  - name: Take Muster off the machine
    muster.hpc.node_release:
      cluster: hpc (id hpc)
      control: head
RETURN: {}
