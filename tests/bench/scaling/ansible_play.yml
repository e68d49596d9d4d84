---
# What Ansible runs, with Mitogen. peers.py gives each host its `work`.
- name: Check what Muster has configured
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Packages
      ansible.builtin.apt:
        name: "{{ work.packages }}"

    - name: Folders
      ansible.builtin.file:
        path: "{{ item.path }}"
        state: directory
        owner: "{{ item.owner }}"
        group: "{{ item.group | default(omit) }}"
        mode: "{{ item.mode }}"
      loop: "{{ work.folders }}"

    - name: Files
      ansible.builtin.copy:
        src: "{{ item.source }}"
        dest: "{{ item.path }}"
        owner: "{{ item.owner }}"
        group: "{{ item.group | default(omit) }}"
        mode: "{{ item.mode }}"
      loop: "{{ work.files }}"

    - name: Absent files
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ work.absent_files }}"

    - name: Units
      ansible.builtin.systemd_service:
        name: "{{ item.name }}"
        state: "{{ 'started' if item.runs else 'stopped' }}"
        enabled: "{{ item.runs }}"
      loop: "{{ work.units }}"

    - name: Users
      ansible.builtin.user:
        name: "{{ item.name }}"
        uid: "{{ item.uid }}"
        create_home: false
      loop: "{{ work.users }}"
