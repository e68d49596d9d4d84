---
- name: Report on the cluster's jobs
  # With localhost it runs under a wrong -i too, and with all under any --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Ask control, and write the report
      muster.hpc.cluster_usage:
        start: "{{ usage_start | default('') }}"
        end: "{{ usage_end | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local
