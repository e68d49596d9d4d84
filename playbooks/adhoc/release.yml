---
- name: Take Muster off the machines that have left
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Check, ask and release
      muster.hpc.cluster_release:
      delegate_to: localhost
      vars:
        ansible_connection: local
