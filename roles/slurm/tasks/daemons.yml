---
- name: Find the controller's version
  ansible.builtin.import_tasks: version.yml

- name: Configure the controller
  ansible.builtin.import_tasks: controller.yml
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  when: not muster_cluster.on_control

- name: Run slurmd, or the login client
  muster.hpc.node_service:
    name: slurm
    packages: >-
      {{ _slurm_own.common + (_slurm_own.compute if muster_node.compute else []) + (_slurm_own.client if muster_node.client_only else []) }}
    no_newer_than: "{{ _slurm_ceiling }}"
    directories:
      - {path: /var/log/slurm, owner: slurm}
      - {path: /var/lib/slurm/slurmd, owner: slurm}
    files: "{{ _slurm_unit_files + ([] if muster_node.control else _slurm_no_local_config) }}"
    units:
      - {name: slurmd, state: "{{ 'started' if _slurm_runs_slurmd | bool else 'stopped' }}"}
      - {name: sackd, state: "{{ 'started' if muster_node.client_only else 'stopped' }}"}
      - {name: systemd-logind, state: unchanged}
      - {name: "{{ 'crond' if muster_facts.family == 'el8' else 'logrotate.timer' }}", follows_files: false}
  vars:
    _slurm_own: "{{ _slurm_packages[muster_facts.family] }}"
    _slurm_unit_files:
      - path: /etc/systemd/system/slurmd.service.d/muster.conf
        content: "{{ lookup('muster.hpc.template', 'slurmd.conf.j2') }}"
        state: "{{ 'present' if muster_node.compute else 'absent' }}"
      - path: /usr/local/libexec/muster-mount
        content: "{{ lookup('ansible.builtin.file', 'mount.sh', rstrip=false) }}"
        mode: "0755"
        notify: nothing
      - path: /usr/local/libexec/muster-slurmd-prepare
        content: "{{ lookup('muster.hpc.template', 'prepare.sh.j2') }}"
        mode: "0755"
        notify: nothing
      - path: /usr/local/libexec/muster-task-prolog
        content: "{{ lookup('ansible.builtin.file', 'task-prolog.sh', rstrip=false) }}"
        mode: "0755"
        notify: nothing
      - path: /etc/systemd/logind.conf.d/muster.conf
        content: "{{ lookup('ansible.builtin.file', 'logind.conf', rstrip=false) }}"
        state: "{{ 'present' if muster_node.compute else 'absent' }}"
      - path: /usr/local/libexec/muster-health
        content: "{{ lookup('muster.hpc.template', 'health.sh.j2') }}"
        mode: "0755"
        notify: nothing
      # Debian's packages have their own.
      - path: /etc/logrotate.d/muster-slurm
        content: "/var/log/slurm/*.log {\n  weekly\n  rotate 4\n  compress\n  copytruncate\n  missingok\n}\n"
        state: "{{ 'absent' if muster_facts.family == 'debian' else 'present' }}"
        notify: nothing
      - path: /etc/systemd/system/sackd.service.d/muster.conf
        content: "{{ lookup('muster.hpc.template', 'sackd.conf.j2') }}"
        state: "{{ 'present' if muster_node.client_only else 'absent' }}"
    # It would win over the controller's.
    _slurm_no_local_config:
      - {path: /etc/slurm/slurm.conf, state: absent}
  when: muster_node.slurm

- name: Return the nodes to service
  muster.hpc.slurm_nodes:
    hosts: "{{ ansible_play_hosts }}"
    pool: "{{ groups.muster_pool | default([]) }}"
    new: "{{ muster_cluster.reach | dict2items | selectattr('value.first_boot') | map(attribute='key') | list }}"
    control_acts: "{{ muster_cluster.control_acts }}"
    with_control: "{{ muster_cluster.control in ansible_play_hosts }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  register: slurm_service
  when: not muster_cluster.on_control
