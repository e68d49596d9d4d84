---
- name: Find what is wrong
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Ask the cloud, the nodes and Slurm
      muster.hpc.cluster_doctor:
        bundle: "{{ doctor_bundle | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local
      register: muster_doctor

    - name: Fail if something is wrong
      ansible.builtin.fail:
        msg: "{{ muster_doctor.problem }}"
      when: muster_doctor.problem is truthy
