---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_restore
  short_description: Hold the jobs of a backup that was restored, and give its state to Slurm
  description:
    - It runs on control before slurmctld starts, and does nothing unless C(cluster_restore) has left a state there.
      A job that cannot be held is cancelled, and a warning lists both kinds. Job ids go on far above the backup's.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    state_dir:
      description:
        - Where the state volume is mounted.
      type: str
      required: true
    slurm_conf:
      description:
        - The text of the C(slurm.conf) that slurmctld is to run with.
      type: str
      required: true
    other_files:
      description:
        - The text of each file that is to be beside it, by name.
      type: dict
      default: {}
EXAMPLES: |
  - name: Hold the jobs of a backup that was restored
    muster.hpc.slurm_restore:
      state_dir: "{{ muster_cluster.state_dir }}"
      slurm_conf: "{{ slurm_files.slurm_conf }}"
      other_files:
        gres.conf: "{{ slurm_files.gres_conf }}"
RETURN: {}
