---
# Gives every host what a module has found for it. The importing task names that result.
- name: Keep the cluster's values
  ansible.builtin.set_fact:
    muster_cluster: "{{ muster_published.cluster }}"

- name: Read the generated inventory file again
  ansible.builtin.include_tasks: refresh.yml
  when: muster_published.inventory_changed and not muster_published.hosts_to_add

- name: Give the hosts their values
  ansible.builtin.add_host: "{{ item }}"
  loop: "{{ muster_published.hosts_to_add }}"
  loop_control:
    label: "{{ item.name }}"
  changed_when: false
