---
- name: Reboot nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Plan, ask, reboot and resume
      muster.hpc.cluster_reboot:
        all: true
        resume: true
        reason: "{{ reboot_reason | default('') }}"
        batch_size: "{{ reboot_batch_size | default('') }}"
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
