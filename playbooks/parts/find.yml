---
- name: Find the nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tags: [always]
  tasks:
    - name: Validate the inventory, and look at the cluster
      muster.hpc.cluster_facts:
      delegate_to: localhost
      vars:
        ansible_connection: local
        muster_is_brief: true
      register: muster_resolved

    - name: Publish the nodes
      ansible.builtin.import_tasks: publish.yml
      vars:
        muster_published: "{{ muster_resolved }}"
