---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: state_volume
  short_description: Keep room for Slurm on the state volume, and fail when there is too little
  description:
    - It runs on control. A service there holds a twentieth of the volume in reserve, and at most 2 GiB. When less
      than that is free, it stops Prometheus and rsyslog, and gives the reserve to Slurm until there is room again.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    path:
      description:
        - Where the volume is mounted.
      type: str
      required: true
    only_check:
      description:
        - Change nothing, and fail only if Slurm could not write. A volume that is nearly full is then a warning.
      type: bool
      default: false
EXAMPLES: |
  - name: Keep room for Slurm
    muster.hpc.state_volume:
      path: "{{ muster_cluster.state_dir }}"
    run_once: true
    delegate_to: "{{ muster_cluster.control }}"
RETURN: {}
