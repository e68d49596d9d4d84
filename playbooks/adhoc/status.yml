---
- name: Show the nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Ask the cloud and Slurm
      muster.hpc.cluster_info:
      delegate_to: localhost
      vars:
        ansible_connection: local
