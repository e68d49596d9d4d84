---
- name: Work out Slurm's configuration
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
    end_jobs: "{{ muster_cluster.end_jobs }}"
  register: slurm_files

- name: Hold the jobs of a backup that was restored
  muster.hpc.slurm_restore:
    state_dir: "{{ muster_cluster.state_dir }}"
    slurm_conf: "{{ slurm_files.slurm_conf }}"
    other_files:
      cgroup.conf: "{{ slurm_files.cgroup_conf }}"
      gres.conf: "{{ slurm_files.gres_conf }}"
      job_container.conf: "{{ slurm_files.job_container_conf }}"
      mpi.conf: "{{ slurm_files.mpi_conf }}"

- name: Run slurmctld
  muster.hpc.node_service:
    name: slurmctld
    directories:
      - {path: "{{ muster_cluster.state_dir }}/slurm", owner: slurm, mode: "0700"}
    files:
      # Before 2.19, Ansible would turn this JSON text into a mapping.
      - {path: "{{ _slurm_measurements }}", content: "{{ slurm_files.measurements | string }}", notify: nothing}
      # The package's own includes a folder, which cannot be served to configless nodes.
      - path: /etc/slurm/plugstack.conf
        content: "# Written by Muster from slurm_plugstack.\n{{ hostvars[muster_cluster.control].slurm_plugstack | default('') }}\n"
        notify: reload
      - {path: /etc/slurm/cgroup.conf, content: "{{ slurm_files.cgroup_conf }}", notify: reload}
      - {path: /etc/slurm/job_container.conf, content: "{{ slurm_files.job_container_conf }}", notify: reload}
      - {path: /etc/slurm/gres.conf, content: "{{ slurm_files.gres_conf }}", notify: reload}
      - {path: /etc/slurm/mpi.conf, content: "{{ slurm_files.mpi_conf }}", notify: reload}
      - path: /etc/slurm/slurm.conf
        content: "{{ slurm_files.slurm_conf }}"
        validate: [env, SLURM_CONF=%s, scontrol, show, hostnames, any]
        notify: reload
      - path: /etc/systemd/system/slurmctld.service.d/muster.conf
        content: "{{ lookup('muster.hpc.template', 'slurmctld.conf.j2') }}"
    units:
      - name: slurmctld
