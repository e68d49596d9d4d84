---
- name: Provision the cluster
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Plan, ask and apply
      muster.hpc.cluster_provision:
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
        muster_is_brief: true
      register: muster_resolved

    - name: Publish the nodes
      ansible.builtin.import_tasks: parts/publish.yml
      vars:
        muster_published: "{{ muster_resolved }}"
