---
- name: Reach the nodes
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tags: [always]
  vars:
    # The module tries again by itself, and without ssh's growing pauses.
    ansible_ssh_retries: 0
  tasks:
    - name: Wait for each node
      muster.hpc.node_facts:
        problem: "{{ muster_cluster.reach[inventory_hostname].problem }}"
        wait: "{{ muster_cluster.reach[inventory_hostname].wait }}"
        first_boot: "{{ muster_cluster.reach[inventory_hostname].first_boot }}"
      register: muster_facts
