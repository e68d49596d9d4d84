---
- name: Drain nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Plan, ask and drain
      muster.hpc.cluster_drain:
        state: drained
        reason: "{{ drain_reason | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local
