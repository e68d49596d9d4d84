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
        muster_is_brief: true
      register: muster_status

    - name: Fail if the state volume has no room for Slurm
      ansible.builtin.fail:
        msg: "{{ muster_status.state_volume_problem }}"
      when: muster_status.state_volume_problem is truthy

    - name: Fail if control cannot use the cloud
      ansible.builtin.fail:
        msg: "{{ muster_status.credential_problem }}"
      when: muster_status.credential_problem is truthy
