---
# Each of these mistakes would bring back everything, or nothing.
- name: Check what is asked for
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  any_errors_fatal: true
  vars:
    _known: [backup_file, restore_date, restore_folder, restore_volumes]
    _given: "{{ query('varnames', '^restore_', '^backup_(f|path|date)') | difference(cluster_own_variables | default([])) }}"
  tasks:
    - name: Refuse an unknown variable
      ansible.builtin.fail:
        msg: >-
          {{ _given | difference(_known) | join(', ') }}: restore.yml has no such variable; it takes {{ _known | join(', ') }}.
          If it is your own, list it in cluster_own_variables.
      when: _given | difference(_known) is truthy

    - name: Refuse an empty name
      ansible.builtin.fail:
        msg: backup_file or restore_folder is empty; give it a path, or leave it out.
      when: not (backup_file | default('unset') | default('', true) | trim and restore_folder | default('unset') | default('', true) | trim)

    - name: Refuse a limit
      ansible.builtin.fail:
        msg: A restore is of the whole cluster, or of restore_folder; run it without --limit.
      when: ansible_limit | default('') is truthy

- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Restore the cluster
  hosts: "{{ 'muster_control' if 'muster_control' in groups else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Mount the volumes, and open control's way to the repository
      ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
      vars:
        _is_scheduled: "{{ backup_file is undefined and 'backup' in muster_cluster.services }}"
        _way_out: "{{ ['site_network'] if 'site_network' in muster_node.services else [] }}"
        converge_services: "{{ ['volumes'] + (_way_out + ['system', 'nfs'] if _is_scheduled | bool else []) }}"
      when: restore_folder is undefined

    - name: Check the backup, ask, and put it in place
      muster.hpc.cluster_restore:
        path: "{{ backup_file | default('') }}"
        passphrase: "{{ backup_passphrase | default('') }}"
        date: "{{ restore_date | default('') }}"
        folder: "{{ restore_folder | default('') }}"
        volumes: "{{ restore_volumes | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local

- name: Configure the cluster again
  ansible.builtin.import_playbook: "{{ '../parts/nothing.yml' if ansible_check_mode or restore_folder is defined else '../site.yml' }}"
