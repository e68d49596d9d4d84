---
- name: Return nodes to service
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Check, plan, ask and resume
      muster.hpc.cluster_drain:
        state: resumed
      delegate_to: localhost
      vars:
        ansible_connection: local
