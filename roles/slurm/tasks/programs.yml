---
- name: Look for the programs that Slurm's settings name
  muster.hpc.slurm_programs:
    name: "{{ muster_node.name }}"
    config: "{{ hostvars[muster_cluster.control].slurm_config | default({}) }}"
    plugstack: "{{ hostvars[muster_cluster.control].slurm_plugstack | default('') }}"
    control: "{{ muster_node.control }}"
    login: "{{ muster_node.login }}"
    compute: "{{ muster_node.compute }}"
    has_hooks: "{{ query('muster.hpc.hook', 'pre', 'post') | reject('search', 'nothing.yml$') | list is truthy }}"
  register: slurm_programs

- name: Put them into force
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  when: slurm_files.held_back | default([]) is truthy and ansible_play_hosts | length == ansible_play_hosts_all | length
  block:
    - name: Wait for control to configure the pool nodes that run
      ansible.builtin.command:
        argv: ["{{ muster_cluster.state_dir }}/muster/bundle/muster-deploy", agent, settle]
      changed_when: false
      register: slurm_pool_problems
      when: groups.muster_pool | default([]) is truthy

    - name: Configure the controller
      ansible.builtin.import_tasks: controller.yml
      vars:
        _slurm_missing_programs: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['slurm_programs', 'missing']))) }}"
      # site.yml names those nodes at its end.
      when: slurm_pool_problems.stdout | default('{}', true) | string | from_json is falsy
