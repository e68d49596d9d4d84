---
- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Restore the cluster
  hosts: "{{ 'muster_control' if 'muster_control' in groups else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Volumes
      ansible.builtin.import_role: {name: muster.hpc.volumes, rolespec_validate: false}

    - name: Check the backup, ask, and put it in place
      muster.hpc.cluster_restore:
        path: "{{ backup_file | mandatory('Name the backup with -e backup_file=FILE') }}"
        passphrase: "{{ backup_passphrase | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local

- name: Configure the cluster again
  ansible.builtin.import_playbook: "{{ '../parts/nothing.yml' if ansible_check_mode else '../site.yml' }}"
