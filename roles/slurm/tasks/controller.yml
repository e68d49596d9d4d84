---
- name: Run slurmctld
  muster.hpc.slurm_conf:
    cluster_name: "{{ muster_cluster.name }}"
    control_address: "{{ muster_cluster.control_address }}"
    state_dir: "{{ muster_cluster.state_dir }}/slurm"
    measurements_file: "{{ _slurm_measurements }}"
    nodes: "{{ muster_cluster.slurm_nodes }}"
    partitions: "{{ muster_cluster.partitions }}"
    pool_idle_time: "{{ muster_cluster.pool_idle_time }}"
    accounts_file: "{{ muster_cluster.state_dir }}/muster/accounts.json"
    private_tmp: "{{ hostvars[muster_cluster.control].slurm_private_tmp | default(true) }}"
    mail_program: "{{ '/usr/local/libexec/muster-mail' if 'mail' in muster_cluster.services else '' }}"
    hardware: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['muster_facts', 'hardware']))) }}"
    reserved_memory: "{{ hostvars[muster_cluster.control].slurm_reserved_memory | default('') }}"
    config: "{{ hostvars[muster_cluster.control].slurm_config | default({}) }}"
    cgroup_config: "{{ hostvars[muster_cluster.control].slurm_cgroup_config | default({}) }}"
    plugstack: "{{ hostvars[muster_cluster.control].slurm_plugstack | default('') }}"
    unit: "{{ lookup('muster.hpc.template', 'slurmctld.conf.j2') }}"
    missing_programs: "{{ _slurm_missing_programs | default('') }}"
    end_jobs: "{{ muster_cluster.end_jobs }}"
  register: slurm_files
