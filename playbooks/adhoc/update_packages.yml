---
- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Reach the nodes
  ansible.builtin.import_playbook: ../parts/reach.yml

- name: Upgrade the packages, control first
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Keep other runs away
      muster.hpc.cluster_lease:
        state: held
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local

    - name: Stop if the state volume is full
      muster.hpc.state_volume:
        path: "{{ muster_cluster.state_dir }}"
        only_check: true
      run_once: true
      delegate_to: "{{ muster_cluster.control }}"

    - name: Upgrade control
      muster.hpc.node_updates:
      register: muster_control_updates
      when: muster_node.control

    - name: Stop if control has failed
      ansible.builtin.import_tasks: ../parts/need_control.yml

    - name: Find the controller's version
      ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
      vars:
        converge_services: []

    - name: Upgrade the other nodes
      muster.hpc.node_updates:
        no_newer_than: "{{ converge_result.facts.slurm_ceiling }}"
      register: muster_updates
      when: not muster_node.control

    - name: Note which need a reboot
      ansible.builtin.set_fact:
        muster_needs_reboot: "{{ (muster_control_updates if muster_node.control else muster_updates).needs_reboot }}"

    - name: Plan, ask and reboot
      muster.hpc.cluster_reboot:
        hosts: "{{ _hosts }}"
        batch_size: "{{ update_packages_batch_size | default('') }}"
      run_once: true
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
        _hosts: "{{ ansible_play_hosts | map('extract', hostvars) | selectattr('muster_needs_reboot') | map(attribute='inventory_hostname') | list }}"
      when: _hosts | length > 0

    - name: Leave the lease to site.yml
      muster.hpc.cluster_lease:
        state: released
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local

- name: Configure the cluster again
  ansible.builtin.import_playbook: "{{ '../parts/nothing.yml' if ansible_check_mode else '../site.yml' }}"
