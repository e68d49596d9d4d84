---
- name: Hand over to the hooks and other makers' roles
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  tags: [always]
  tasks:
    - name: Give the nodes the secrets
      muster.hpc.cluster_outcome:
      run_once: true
      no_log: true
      register: secrets_store

    - name: Give each node its facts
      muster.hpc.cluster_outcome:
        host: "{{ inventory_hostname }}"
      register: muster_facts
