---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_conf
  short_description: Work out Slurm's configuration, and put it into force
  description:
    - It runs on control. It fails when Slurm refuses a setting, or when a job would be lost. With C(unit) it installs
      the files and runs slurmctld; new settings must then work on a node too, or the old files are put back. Without
      C(unit) it only returns their text.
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
    control_address:
      description:
        - Where the nodes reach control.
      type: str
      required: true
    state_dir:
      description:
        - Slurm's C(StateSaveLocation).
      type: str
      required: true
    measurements_file:
      description:
        - The file that C(measurements) was last stored in. C(slurm.json) beside it keeps the default partition.
      type: str
      required: true
    nodes:
      description:
        - All compute nodes.
      type: list
      elements: dict
      required: true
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
    partitions:
      description:
        - The partitions.
      type: list
      elements: dict
      required: true
      suboptions:
        name:
          description:
            - The partition's name.
          type: str
          required: true
        nodes:
          description:
            - The names of its nodes.
          type: list
          elements: str
          default: []
        default:
          description:
            - Whether it takes the jobs that name no partition. When none does, the one that did stays the default.
          type: bool
        maxtime:
          description:
            - The longest job, in one of Slurm's time formats.
          type: str
          required: true
        params:
          description:
            - More settings of its C(PartitionName) line.
          type: dict
          default: {}
    pool_idle_time:
      description:
        - 'How many seconds a pool node is idle before Slurm lets it go. Default: for ever.'
      type: int
    accounts_file:
      description:
        - The file that C(slurm_accounts) leaves while jobs are held to accounts and their limits.
      type: str
    private_tmp:
      description:
        - Give each job its own C(/tmp) and C(/dev/shm). This changes only while no job runs.
      type: bool
      default: false
    mail_program:
      description:
        - 'The program that mails users. Default: Slurm''s own choice.'
      type: str
    hardware:
      description:
        - What C(node_facts) found, by host. Another node keeps its last measurement, or is judged by its flavor.
      type: dict
      default: {}
    reserved_memory:
      description:
        - 'The MiB of each node that jobs cannot have. Default: 5%, and at least 256.'
      type: int
    reserved_memory_by_host:
      description:
        - The same by host, for the nodes that differ.
      type: dict
    job_submit:
      description:
        - The code of C(job_submit.lua). Without it, a file of the site's own stays.
      type: str
    config:
      description:
        - Settings of C(slurm.conf) that replace or join Muster's; null takes one away.
      type: dict
      default: {}
    cgroup_config:
      description:
        - The same for C(cgroup.conf).
      type: dict
      default: {}
    plugstack:
      description:
        - The text of C(plugstack.conf).
      type: str
      default: ''
    unit:
      description:
        - The text of a drop-in file for slurmctld's unit.
      type: str
    missing_programs:
      description:
        - The C(missing) of C(slurm_programs), by host. With C(unit), a setting that names a new program stays as
          it was until every compute node outside the pool is listed here, and no host misses it.
      type: dict
    end_jobs:
      description:
        - Go on although jobs may end.
      type: bool
      default: false
EXAMPLES: |
  - name: Work out the configuration of one node
    muster.hpc.slurm_conf:
      cluster_name: hpc
      control_address: 10.0.0.2
      state_dir: /var/lib/state/slurm
      measurements_file: /var/lib/state/muster/hardware.json
      nodes: [{name: cpu-0, address: 10.0.0.3, vcpus: 8, ram_mib: 32768}]
      partitions: [{name: cpu, nodes: [cpu-0], default: true, maxtime: 2-0}]
      config: {MaxArraySize: 10000}
    register: slurm_files
RETURN:
  slurm_conf:
    description:
      - The text of C(slurm.conf).
    type: str
    returned: success
  cgroup_conf:
    description:
      - The text of C(cgroup.conf).
    type: str
    returned: success
  job_container_conf:
    description:
      - The text of C(job_container.conf).
    type: str
    returned: success
  gres_conf:
    description:
      - The text of C(gres.conf).
    type: str
    returned: success
  mpi_conf:
    description:
      - The text of C(mpi.conf).
    type: str
    returned: success
  measurements:
    description:
      - The text to store in C(measurements_file).
    type: str
    returned: success
  plugstack_conf:
    description:
      - The text of C(plugstack.conf).
    type: str
    returned: success
  job_submit_lua:
    description:
      - The text of C(job_submit.lua), if there is to be one.
    type: str
    returned: success
  topology_conf:
    description:
      - The text of C(topology.conf), if there is to be one.
    type: str
    returned: success
  held_back:
    description:
      - The settings that stay as they were, until the nodes are seen to have their programs.
    type: list
    elements: str
    returned: success
  names_programs:
    description:
      - Whether C(slurm_programs) has anything to look for.
    type: bool
    returned: success
