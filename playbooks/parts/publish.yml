---
# Gives every host what the module in `muster_found` found for it.
- name: Keep the cluster's values
  ansible.builtin.set_fact:
    muster_cluster: "{{ muster_found.cluster }}"

- name: Read the generated inventory file again
  ansible.builtin.include_tasks: refresh.yml
  when: muster_found.inventory_changed and not muster_found.hosts_to_add

- name: Give the hosts their values
  ansible.builtin.add_host: "{{ item }}"
  loop: "{{ muster_found.hosts_to_add }}"
  loop_control:
    label: "{{ item.name }}"
  changed_when: false
