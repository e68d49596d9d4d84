---
- name: Run the daemons
  ansible.builtin.import_tasks: daemons.yml

- name: Prove the programs that the settings name
  ansible.builtin.import_tasks: programs.yml
