---
# What control's agent runs where there are hooks or makers' roles, limited to the nodes that it has launched or rebuilt.
- name: Configure the nodes
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.site', on_control=true) }}"

- name: Tell the agent
  hosts: muster_nodes
  gather_facts: false
  tasks:
    - name: Fail where a service has
      muster.hpc.cluster_outcome:
        host: "{{ inventory_hostname }}"

    - name: Note that the node is configured
      ansible.builtin.set_fact:
        muster_configured: true
