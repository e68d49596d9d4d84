---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_accounts
  short_description: Give each user and project a Slurm account, and hold guests to their limits
  description:
    - It runs on control. A user who is locked or removed leaves the accounts. Accounts that an admin made are left
      alone.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    cluster_name:
      description:
        - Slurm's C(ClusterName).
      type: str
      required: true
    accounts_file:
      description:
        - This file exists while jobs are to be held to accounts.
      type: str
      required: true
    projects:
      description:
        - Local groups.
      type: list
      elements: str
      default: []
    has_guests:
      description:
        - Whether the group C(guests) has members.
      type: bool
      default: false
    has_directory:
      description:
        - Whether users also come from a directory. One whom control cannot look up may then still exist, and stays
          in the accounts.
      type: bool
      default: false
    guest_limits:
      description:
        - What one guest may use at once.
      type: dict
      default: {}
      suboptions:
        cpus:
          description:
            - 'Default: a quarter of the cluster''s, and at least 2.'
          type: int
        memory:
          description:
            - 'In MiB. Default: the share of memory that goes with those CPUs.'
            - Give a whole number of MiB, or a size such as C(8G) that comes to one.
          type: raw
        jobs:
          description:
            - 'Running and queued. Default: 20.'
          type: int
        hours:
          description:
            - 'The longest job. Default: 12.'
            - Give a whole number of hours, or a time such as C(2h) that comes to one.
          type: raw
    nodes:
      description:
        - All compute nodes, for the default limits.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - The node's name in the inventory and in Slurm.
          type: str
          required: true
        address:
          description:
            - Where slurmd is reached.
          type: str
          required: true
        vcpus:
          description:
            - The flavor's processors.
          type: int
          required: true
        ram_mib:
          description:
            - The flavor's memory, in MiB.
          type: int
          required: true
        features:
          description:
            - What jobs can ask for with C(--constraint).
          type: list
          elements: str
          default: []
        pool:
          description:
            - Whether it has a server only while Slurm needs it.
          type: bool
          default: false
        gpus:
          description:
            - How many GPUs it has.
          type: int
          default: 0
        mig:
          description:
            - The MIG profiles that each GPU is split into, with their counts.
          type: dict
          default: {}
EXAMPLES: |
  - name: Give a project its account
    muster.hpc.slurm_accounts:
      cluster_name: hpc
      accounts_file: /var/lib/state/muster/accounts.json
      projects: [chemistry]
RETURN: {}
