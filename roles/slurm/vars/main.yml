---
_slurm_packages:
  debian:
    common: [slurm-client, logrotate, libpmix2t64]
    control: [slurmctld]
    compute: [slurmd, libpam-slurm-adopt]
    client: [sackd]
_slurm_measurements: "{{ muster_cluster.state_dir }}/muster/hardware.json"
