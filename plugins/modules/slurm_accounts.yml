---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_accounts
  short_description: Keep Slurm's accounts, their members and their QoS as they are listed
  description:
    - It runs on control. Each user and project gets an account, and guests are held to their limits. A user who
      is locked or removed leaves the accounts. What an admin made by hand is left alone.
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
        - This file exists while jobs are to be held to accounts. C(policy.json) beside it remembers what the module
          has made.
      type: str
      required: true
    accounts:
      description:
        - The site's own accounts.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - What C(sbatch --account) takes. An entry may also add to a project's account, or to C(users).
          type: str
          required: true
        parent:
          description:
            - The account above it, whose share and limits it is part of.
          type: str
        users:
          description:
            - Its members.
          type: list
          elements: str
        groups:
          description:
            - Local groups, or a directory's, whose members are its members.
          type: list
          elements: str
        coordinators:
          description:
            - Users who may manage its jobs and members with Slurm's commands, and who hear when its budget runs
              low.
          type: list
          elements: str
        share:
          description:
            - 'Its weight in fair share, among the accounts of the same parent. Default: 1.'
          type: int
        qos:
          description:
            - 'The QoS that its jobs may use; the first is the default. Default: its parent''s, or C(normal).'
          type: list
          elements: str
        budget:
          description:
            - The hours that it and the accounts below it may use.
          type: dict
          suboptions:
            cpu_hours:
              description:
                - 'Each CPU that a job holds for an hour counts as one. Default: no limit.'
              type: int
            gpu_hours:
              description:
                - The same for GPUs.
              type: int
            period:
              description:
                - It starts afresh with each one of the calendar, in UTC.
              type: str
              required: true
              choices:
                - month
                - quarter
                - year
        formerly:
          description:
            - Its earlier names. Their usage and history count as its own.
          type: list
          elements: str
        params:
          description:
            - Its limits, under the keys of C(sacctmgr), such as C(GrpTRES) and C(MaxWall).
          type: dict
    qos:
      description:
        - The site's own QoS.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - What C(sbatch --qos) takes. An entry named C(normal) changes Slurm's own.
          type: str
          required: true
        params:
          description:
            - Its settings, under the keys of C(sacctmgr), such as C(Priority), C(MaxWall) and C(MaxTRESPerUser).
          type: dict
    partitions_qos:
      description:
        - The QoS that partitions name. slurmctld would not start without them, so they are never deleted.
      type: list
      elements: str
      default: []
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
        existing:
          description:
            - It has no flavor, so only what is measured counts.
          type: bool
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
        gpu_type:
          description:
            - What C(--gpus=TYPE:1) calls its GPUs.
          type: str
        switches:
          description:
            - The switches that lead to it, from the top down.
          type: list
          elements: str
        params:
          description:
            - More settings of its C(NodeName) line.
          type: dict
EXAMPLES: |
  - name: Give a project and a department their accounts
    muster.hpc.slurm_accounts:
      cluster_name: hpc
      accounts_file: /var/lib/state/muster/accounts.json
      projects: [chemistry]
      accounts:
        - {name: physics, share: 10, users: [alice], params: {GrpTRES: cpu=64}}
RETURN: {}
