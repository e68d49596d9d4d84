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

    - name: Fail for a full state volume, or a cloud that cannot be used
      ansible.builtin.fail:
        msg: "{{ _problems | join(' ') }}"
      vars:
        _problems: "{{ ['state_volume_problem', 'credential_problem', 'cloud_problem'] | map('extract', muster_status) | select | list }}"
      when: _problems | length > 0
