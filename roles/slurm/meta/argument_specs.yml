---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The controller, configless slurmd and the login client
    description:
      - Nodes and partitions come from the inventory's groups and C(cluster_partitions).
      - These variables are read from control's, also when C(--limit) leaves control out.
    options:
      slurm_config:
        description:
          - Settings of C(slurm.conf) that replace or join Muster's. A list is joined by commas; null takes a setting
            away.
        type: dict
        default: {}
      slurm_cgroup_config:
        description:
          - The same for C(cgroup.conf).
        type: dict
        default: {}
      slurm_plugstack:
        description:
          - The text of C(plugstack.conf), for SPANK plugins.
        type: str
        default: ''
      slurm_scripts:
        description:
          - The site's prologs, epilogs and C(job_submit.lua).
        type: raw
      slurm_reserved_memory:
        description:
          - The memory of a compute node that jobs cannot have. It may differ by host. By default 5%, and at least
            256.
          - Give a whole number of MiB, or a size such as C(8G) that comes to one.
        type: raw
      slurm_private_tmp:
        description:
          - Give each job its own C(/tmp) and C(/dev/shm), which go with it.
        type: bool
        default: true
      slurm_packages:
        description:
          - On Debian and Ubuntu, C(schedmd) installs the C(slurm-smd) packages, from a repository in C(site_network_repositories).
            It may differ by host.
        type: str
      slurm_accounts:
        description:
          - The tree of accounts, with their members, shares, limits and budgets.
        type: raw
      slurm_qos:
        description:
          - The QoS that accounts and partitions can name.
        type: raw
      slurm_reservations:
        description:
          - Nodes or licences that are kept for some users at some time.
        type: raw
